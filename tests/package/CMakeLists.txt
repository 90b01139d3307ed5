# Builds and runs a project outside the tree in each way that a user may take the library.
get_target_property(eigen_headers Eigen3::Eigen INTERFACE_INCLUDE_DIRECTORIES)
set(ways find_package components add_model fetch_content plain_include)
if(INGOT_FULL_TESTS)
  list(APPEND ways add_model_cross)
endif()
foreach(way IN LISTS ways)
  add_test(NAME package_${way}
    COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check.sh ${way} ${eigen_headers} ${ingot_xsimd_headers})
  set_tests_properties(package_${way} PROPERTIES ENVIRONMENT "CXX=${CMAKE_CXX_COMPILER};PYTHON=${INGOT_PYTHON}")
endforeach()
