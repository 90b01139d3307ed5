# cmake -DNM= -DOBJCOPY= -DINPUT= -DOUTPUT= -DSYMBOL= -P isolate_coff.cmake
#
# A COFF linker keeps any one of the sections that have the same name and symbol, and GNU's cannot dissolve them. So
# all that the object offers, but for SYMBOL itself, gets SYMBOL as a suffix.
cmake_minimum_required(VERSION 3.25)
execute_process(COMMAND ${NM} --defined-only ${INPUT} OUTPUT_VARIABLE table COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCHALL "[^\r\n]+" lines "${table}")
set(options "")
foreach(line IN LISTS lines)
  if(line MATCHES " [a-z] ([.][a-z]+[$].+)$")
    list(APPEND options "--rename-section ${CMAKE_MATCH_1}=${CMAKE_MATCH_1}.${SYMBOL}")
  elseif(NOT line MATCHES " [A-Z] (.+)$" OR CMAKE_MATCH_1 STREQUAL SYMBOL)
    continue()
  endif()
  list(APPEND options "--redefine-sym ${CMAKE_MATCH_1}=${CMAKE_MATCH_1}.${SYMBOL}")
endforeach()
list(REMOVE_DUPLICATES options)
list(JOIN options "\n" options)
file(WRITE ${OUTPUT}.options "${options}\n")
execute_process(COMMAND ${OBJCOPY} @${OUTPUT}.options ${INPUT} ${OUTPUT} COMMAND_ERROR_IS_FATAL ANY)
