ingot_add_tests(tuning ingot::opencl)
set_source_files_properties(tuner_test.cpp PROPERTIES COMPILE_OPTIONS -O0)
