ingot_add_tests(tosa ingot::formats)

set(INGOT_TOSA_PYTHON "" CACHE FILEPATH
  "A Python that has tosa-tools and tosa-converter-for-tflite; without it their test is left out")
if(INGOT_TOSA_PYTHON)
  add_test(NAME tosa_arm_tools COMMAND ${INGOT_TOSA_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/arm_tools_test.py)
  set(environment INGOT=$<TARGET_FILE:ingot_cli> TOSA_TEST=$<TARGET_FILE:test_tosa>
    INGOT_SHARED_DATA=${INGOT_SHARED_DATA} OMP_NUM_THREADS=1)
  set_tests_properties(tosa_arm_tools PROPERTIES ENVIRONMENT "${environment}" SKIP_REGULAR_EXPRESSION "${python_skips}")
endif()

# Saving a typed graph that does not map fails to compile, and names the layer.
get_target_property(eigen Eigen3::Eigen INTERFACE_INCLUDE_DIRECTORIES)
configure_file(unmapped.cpp.in unmapped.cpp COPYONLY)
add_test(NAME tosa_unmapped
  COMMAND ${CMAKE_COMMAND} "-DCOMMAND=${CMAKE_CXX_COMPILER};-std=c++20;-fsyntax-only;-I${PROJECT_SOURCE_DIR}/include;-isystem;${eigen};-idirafter;${INGOT_FLATBUFFERS_INCLUDE_DIR}"
    -DSOURCE=unmapped.cpp "-DMESSAGE=top_indices 'best': TOSA cannot sort"
    -P ${PROJECT_SOURCE_DIR}/tests/misuse/check_diagnostic.cmake)
