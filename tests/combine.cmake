# Most of a test source's compile time goes into the library's templates, so several sources are compiled as one.
set(INGOT_COMBINE_TESTS ON CACHE STRING
  "Compile a test program's sources as one: ON for those that are not optimised, ALL, or OFF")

# ingot_combine_tests(<variable> <file>) replaces sources in a list by one file, which includes all their headers and
# then each of them in a namespace of its own. A source that could not stand in a namespace stays apart.
function(ingot_combine_tests variable file)
  set(apart "")
  set(headers "")
  set(bodies "")
  foreach(source IN LISTS ${variable})
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${source})
    file(STRINGS ${source} obstacles REGEX "^(#if|#define|extern |template <>|namespace [a-zA-Z_:]+ {)")
    if(obstacles OR NOT source MATCHES "([a-z0-9_]+/[a-z0-9_]+)_test\\.cpp$")
      list(APPEND apart ${source})
      continue()
    endif()
    string(REPLACE / _ name ${CMAKE_MATCH_1})
    file(STRINGS ${source} lines REGEX "^#include ")
    list(APPEND headers ${lines})
    string(APPEND bodies "\nnamespace ${name}_tests {\n#include \"${source}\"  // NOLINT\n}\n")
  endforeach()
  if(bodies)
    list(REMOVE_DUPLICATES headers)
    list(JOIN headers "\n" headers)
    file(CONFIGURE OUTPUT ${file} CONTENT "@headers@\n@bodies@" @ONLY)
    set(${variable} ${file} ${apart} PARENT_SCOPE)
  endif()
endfunction()
