# The 8-bit kernels are built alone, once for each dot-product instruction of the target.
add_library(integer_test_objects OBJECT integer_test.cpp)
# Portable code has no kernels on blocks: it decodes them.
if(NOT INGOT_ARCH STREQUAL portable)
  target_sources(integer_test_objects PRIVATE blocks_test.cpp)
endif()
target_link_libraries(integer_test_objects PUBLIC ingot_test_support)
target_compile_options(integer_test_objects PRIVATE -O0)

function(add_integer_test name)
  add_executable(test_integer_${name} kernels.cpp)
  target_compile_options(test_integer_${name} PRIVATE ${ARGN})
  target_link_libraries(test_integer_${name} PRIVATE integer_test_objects)
  add_test(NAME integer_${name} COMMAND test_integer_${name})
endfunction()

add_integer_test(${INGOT_ARCH})
if(INGOT_ARCH STREQUAL neon)
  add_integer_test(sdot -march=armv8.2-a+dotprod)
  add_integer_test(smmla -march=armv8.2-a+dotprod+i8mm)
endif()
