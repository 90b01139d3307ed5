# One program, whose tags split it into tests. Building kernels is what takes the time, and Oclgrind does that in a
# third of PoCL's, so the default device gets only what is left unless the tests are full.
find_program(OCLGRIND oclgrind)
# Its library must be loaded first, and so must a sanitizer's. The quick tests leave out the cases that it runs.
if(INGOT_SANITIZE OR is_quick)
  set(OCLGRIND "")
endif()
if(OCLGRIND AND NOT INGOT_FULL_TESTS)
  set(interpreted [kernels] [tuner])
endif()
if(is_quick)
  set(only ONLY [random])
endif()
ingot_add_tests(backends/opencl ingot::opencl ${CMAKE_DL_LIBS} ALSO tuning EXCEPT ${interpreted} ${only}
  DEFINE INGOT_INCLUDE_DIRECTORY="${PROJECT_SOURCE_DIR}/include")
set_source_files_properties(pretence.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)  # It sets OpenCL's version itself.
# Without its own cache PoCL parses each source once, not twice.
set_tests_properties(backends_opencl PROPERTIES ENVIRONMENT POCL_KERNEL_CACHE=0)

# Intel's runtime has the half arithmetic and the sub-groups that PoCL and Oclgrind lack.
set(INGOT_SECOND_OPENCL "" CACHE FILEPATH "The library of another OpenCL implementation to test on")
if(INGOT_SECOND_OPENCL)
  file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/vendors/second.icd "${INGOT_SECOND_OPENCL}\n")
  add_test(NAME backends_opencl_second
    COMMAND test_backends_opencl [thorough],[random],[probed]$<$<BOOL:${INGOT_FULL_TESTS}>:,~[.]>)
  set_tests_properties(backends_opencl_second PROPERTIES COST 80
    ENVIRONMENT OCL_ICD_VENDORS=${CMAKE_CURRENT_BINARY_DIR}/vendors)
endif()

# Oclgrind interprets the kernels and prints each fault that it finds, but leaves the exit status alone.
if(OCLGRIND)
  set(program $<TARGET_FILE:test_backends_opencl>)
  add_test(NAME backends_opencl_oclgrind
    COMMAND ${OCLGRIND} --data-races --uniform-writes --check-api --local-mem-size 49152 ${program} [kernels])
  add_test(NAME tuning_opencl_oclgrind COMMAND ${OCLGRIND} ${program} [tuner])
  set_tests_properties(backends_opencl_oclgrind tuning_opencl_oclgrind PROPERTIES
    ENVIRONMENT INGOT_OPENCL_DEVICE=Oclgrind)
  set_tests_properties(backends_opencl_oclgrind PROPERTIES
    FAIL_REGULAR_EXPRESSION "Kernel: ;OCLGRIND FATAL ERROR;Oclgrind - OpenCL runtime error")

  find_program(INGOT_OPENCL_CLANG NAMES clang-19 clang)
  if(INGOT_OPENCL_CLANG)
    set(sources ${CMAKE_CURRENT_BINARY_DIR}/sources)
    set_property(TEST backends_opencl_oclgrind APPEND PROPERTY ENVIRONMENT INGOT_TEST_SOURCES=${sources})
    set_tests_properties(backends_opencl_oclgrind PROPERTIES FIXTURES_SETUP opencl_sources)
    add_test(NAME backends_opencl_clang COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/compile_with_clang ${INGOT_OPENCL_CLANG}
      ${sources} ${PROJECT_SOURCE_DIR}/include/ingot/backends/opencl/kernels)
    set_tests_properties(backends_opencl_clang PROPERTIES FIXTURES_REQUIRED opencl_sources)
  endif()
endif()
