set(INGOT_LANGUAGE_PYTHON "" CACHE FILEPATH "A Python that has gguf, tokenizers, onnx and onnxruntime")
if(NOT INGOT_LANGUAGE_PYTHON)
  return()
endif()

function(add_language_test name target)
  add_test(NAME language_${name} COMMAND ${INGOT_LANGUAGE_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/${name}_test.py)
  set_tests_properties(language_${name} PROPERTIES ENVIRONMENT PROGRAM=$<TARGET_FILE:${target}>
    SKIP_REGULAR_EXPRESSION "${python_skips}")
endfunction()

add_language_test(gguf ingot_cli)
add_language_test(onnx ingot_cli)
if(TARGET tokenize)
  add_language_test(tokenizer tokenize)
endif()
