add_test(NAME cli COMMAND ${INGOT_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/cli_test.py)
set_tests_properties(cli PROPERTIES ENVIRONMENT INGOT=$<TARGET_FILE:ingot_cli>)
