ingot_add_tests(tosa ingot::formats)
# Optimising these would take longer than running them does.
set_source_files_properties(cases.cpp tosa_test.cpp PROPERTIES COMPILE_OPTIONS -O0)

set(INGOT_TOSA_PYTHON "" CACHE FILEPATH
  "A Python that has tosa-tools and tosa-converter-for-tflite; without it their test is left out")
if(INGOT_TOSA_PYTHON)
  add_test(NAME tosa_arm_tools COMMAND ${INGOT_TOSA_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/arm_tools_test.py)
  set(environment INGOT=$<TARGET_FILE:ingot_cli> TOSA_TEST=$<TARGET_FILE:test_tosa>
    INGOT_SHARED_DATA=${INGOT_SHARED_DATA} OMP_NUM_THREADS=1)
  set_tests_properties(tosa_arm_tools PROPERTIES ENVIRONMENT "${environment}")
endif()
