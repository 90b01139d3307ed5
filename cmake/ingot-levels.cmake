# The instruction sets that one binary can choose among as it runs. The model class and the program ingot share this.

# Sets `levels` to all of them, best first, and `<level>_flags` to the compiler's flags for each.
macro(ingot_detail_list_levels)
  set(x86_levels amx avx512_bf16 avx512_vnni avx512 avx2_vnni avx2 sse2)
  set(arm_levels neon_i8mm neon_dot neon)
  set(portable_levels cortex-m4 portable)
  set(levels native ${x86_levels} ${arm_levels} ${portable_levels})
  set(native_flags -march=native)
  set(sse2_flags -march=x86-64)
  set(avx2_flags -march=x86-64-v3)
  set(avx2_vnni_flags ${avx2_flags} -mavxvnni)
  set(avx512_flags -march=x86-64-v4)
  set(avx512_vnni_flags ${avx512_flags} -mavx512vnni)
  set(avx512_bf16_flags ${avx512_vnni_flags} -mavx512bf16)
  set(amx_flags ${avx512_bf16_flags} -mamx-tile -mamx-int8 -mamx-bf16)
  set(neon_flags -march=armv8-a)
  set(neon_dot_flags -march=armv8.2-a+dotprod+fp16)
  set(neon_i8mm_flags -march=armv8.2-a+dotprod+fp16+i8mm+bf16)
  set(cortex-m4_flags -mcpu=cortex-m4 -mthumb)
  set(portable_flags -DINGOT_PORTABLE)
endmacro()

# Checks the list of levels in `variable`, spells out `all`, and puts the best first. `what` names it in the error.
function(ingot_detail_order_levels variable what)
  ingot_detail_list_levels()
  set(wanted ${${variable}})
  if(wanted STREQUAL all AND CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64)$")
    set(wanted ${arm_levels})
  elseif(wanted STREQUAL all)
    set(wanted ${x86_levels})
  endif()
  list(JOIN x86_levels "|" x86)
  list(JOIN arm_levels "|" arm)
  if(NOT wanted MATCHES "^(native|cortex-m4|portable|((${x86})(;|$))+|((${arm})(;|$))+)$")
    list(JOIN x86_levels ", " x86)
    list(JOIN arm_levels ", " arm)
    message(FATAL_ERROR
      "${what} must be native, cortex-m4, portable, all, some of ${x86}, or some of ${arm}; not '${wanted}'.")
  endif()
  list(JOIN wanted "|" pattern)
  list(FILTER levels INCLUDE REGEX "^(${pattern})$")
  set(${variable} ${levels} PARENT_SCOPE)
endfunction()

# Tells an object library which of the levels `chosen` it is. Its source defines INGOT_LEVEL_SYMBOL, and nothing else
# in it may run unless ingot::detail::INGOT_LEVEL_REFUSAL() gives null.
function(ingot_detail_set_level library symbol level chosen)
  set(refusal cpu_refusal)
  if(level STREQUAL amx)
    set(refusal amx_refusal)
  elseif(level STREQUAL avx512_bf16 AND avx512_vnni IN_LIST chosen)
    set(refusal slow_bf16_refusal)
  endif()
  target_compile_definitions(${library} PRIVATE
    INGOT_LEVEL_NAME="${level}" INGOT_LEVEL_SYMBOL=${symbol} INGOT_LEVEL_REFUSAL=${refusal} INGOT_NO_CPU_WARNING)
endfunction()

# Makes of an object library one object, `<stem>.o`, which shares no symbol but `symbol`.
#
# Objects for different levels share inline functions of Eigen and the standard library, of which the linker would keep
# any one. So each has its groups dissolved, and its other symbols made local. With MinGW they are renamed.
function(ingot_detail_isolate library symbol stem)
  target_compile_options(${library} PRIVATE -fno-lto $<$<CXX_COMPILER_ID:GNU>:-fno-gnu-unique>)
  set_target_properties(${library} PROPERTIES INTERPROCEDURAL_OPTIMIZATION OFF)
  set(linker ${CMAKE_LINKER})
  if(linker MATCHES "lld[^/]*$" AND NOT CMAKE_CROSSCOMPILING)
    # CMake picks LLD beside Clang, and its older releases cannot dissolve groups.
    find_program(INGOT_GROUP_LINKER NAMES ld.bfd ld.lld REQUIRED DOC "A linker that has --force-group-allocation")
    set(linker ${INGOT_GROUP_LINKER})
  endif()
  set(commands
    COMMAND ${linker} -r --force-group-allocation $<TARGET_OBJECTS:${library}> -o ${stem}.whole.o
    COMMAND ${CMAKE_OBJCOPY} --keep-global-symbol=${symbol} ${stem}.whole.o ${stem}.o)
  if(MINGW)
    set(commands COMMAND ${CMAKE_COMMAND} -DNM=${CMAKE_NM} -DOBJCOPY=${CMAKE_OBJCOPY} -DINPUT=$<TARGET_OBJECTS:${library}>
      -DOUTPUT=${stem}.o -DSYMBOL=${symbol} -P ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/generator/isolate_coff.cmake)
  endif()
  add_custom_command(OUTPUT ${stem}.o ${commands}
    DEPENDS ${library} $<TARGET_OBJECTS:${library}>
    COMMENT "Hiding the symbols of ${library}"
    VERBATIM)
endfunction()
