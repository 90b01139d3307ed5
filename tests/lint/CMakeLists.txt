# What .ci/lint gives clang-tidy besides the tests. None of it is built.

foreach(model beside blazeface classifier classifier_model embedded silero)
  file(CONFIGURE OUTPUT ${model}.hpp CONTENT "#include \"${CMAKE_CURRENT_SOURCE_DIR}/stand_ins.hpp\"\n")
endforeach()

if(NOT INGOT_COMBINE_TESTS)
  return()
endif()
find_package(CLI11 REQUIRED)

# add_unit(<name> <pattern>...). clang-tidy takes ten seconds over the library's headers, so it gets sources together.
# A program that opens no namespace is put in one, after all the headers that it names.
function(add_unit name)
  list(TRANSFORM ARGN PREPEND ${PROJECT_SOURCE_DIR}/ OUTPUT_VARIABLE patterns)
  file(GLOB sources ${patterns})
  list(FILTER sources EXCLUDE REGEX "/without_opencl\\.cpp$")  # It defines what opencl.cpp does.
  list(TRANSFORM sources REPLACE "/[^/]*$" "" OUTPUT_VARIABLE folders)
  set(headers "")
  set(programs "")
  set(others "")
  foreach(source IN LISTS sources)
    file(READ ${source} text)
    if(text MATCHES "\nint main\\(" AND NOT text MATCHES "\nnamespace [a-z]+ {")
      string(REGEX MATCHALL "\n#include [^ \n]+" lines "${text}")
      list(APPEND headers ${lines})
      string(REGEX REPLACE ".*/([^/]+)/([^/]+)\\.cpp$" "\\1_\\2" space ${source})
      string(APPEND programs "namespace ${space} {\n#include \"${source}\"  // NOLINT\n}\n")
    else()
      string(APPEND others "#include \"${source}\"  // NOLINT\n")
    endif()
  endforeach()
  list(REMOVE_DUPLICATES headers)
  list(TRANSFORM headers APPEND "  // NOLINT")  # One header may come in both kinds of brackets.
  list(JOIN headers "" headers)
  set(unit ${CMAKE_CURRENT_BINARY_DIR}/unity_${name}.cxx)
  file(CONFIGURE OUTPUT ${unit} CONTENT "@headers@\n@programs@@others@" @ONLY)
  add_library(lint_${name} OBJECT EXCLUDE_FROM_ALL ${unit})
  target_link_libraries(lint_${name} PRIVATE ingot_test_support ingot::formats ingot::opencl CLI11::CLI11)
  target_include_directories(lint_${name} PRIVATE ${folders})
  target_compile_definitions(lint_${name} PRIVATE INGOT_LEVEL_NAME=""
    INGOT_LEVEL_SYMBOL=ingot_cpu_level INGOT_LEVEL_SYMBOLS=ingot_cpu_level INGOT_LEVEL_REFUSAL=cpu_refusal)
  # In a namespace, main is a function like any other.
  set_source_files_properties(${unit} PROPERTIES COMPILE_OPTIONS -Wno-return-type)
endfunction()

add_unit(program examples/cli/*.cpp cmake/generator/*.cpp)
add_unit(examples examples/basics/*.cpp examples/embeddings/*.cpp examples/faces/*.cpp examples/fashion_mnist/*.cpp
  examples/imported_model/*.cpp examples/photo/*.cpp examples/speech/*.cpp
  examples/chat/*.cpp examples/transcription/*.cpp examples/wavenet/*.cpp tests/package/with_models/*.cpp)
add_library(lint_apart OBJECT EXCLUDE_FROM_ALL ${PROJECT_SOURCE_DIR}/examples/cli/without_opencl.cpp
  ${PROJECT_SOURCE_DIR}/examples/microcontroller/board.cpp ${PROJECT_SOURCE_DIR}/examples/microcontroller/firmware.cpp)
target_link_libraries(lint_apart PRIVATE ingot_development)
add_unit(benchmarks bench/*.cpp bench/*/*.cpp)
add_unit(fuzz tests/fuzz/*.cpp)
add_unit(graph_writer tests/random/compiled/*.cpp)
