ingot_add_tests(backends/opencl ingot::opencl)

# Oclgrind interprets the kernels and prints each fault that it finds, but leaves the exit status alone.
find_program(OCLGRIND oclgrind)
if(OCLGRIND)
  add_test(NAME backends_opencl_oclgrind
    COMMAND ${OCLGRIND} --data-races --uniform-writes --check-api --local-mem-size 49152
      $<TARGET_FILE:test_backends_opencl> [kernels])
  set_tests_properties(backends_opencl_oclgrind PROPERTIES
    ENVIRONMENT INGOT_OPENCL_DEVICE=Oclgrind
    FAIL_REGULAR_EXPRESSION "Kernel: ;OCLGRIND FATAL ERROR;Oclgrind - OpenCL runtime error")
endif()
