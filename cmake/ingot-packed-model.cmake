# Packs a model's weights at build time, behind the class <name>::Model. ingot-add-model.cmake reads this.

# Sets `packer` to a program that packs the model.
#
# The portable kernels have one layout on every machine, so the build machine's compiler makes their packer. Any other
# is compiled for its instruction set, and runs on this CPU or under CMAKE_CROSSCOMPILING_EMULATOR.
function(ingot_detail_add_packer)
  set(source ${folder}/${name}_packer.cpp)
  configure_file(${CMAKE_CURRENT_FUNCTION_LIST_DIR}/generator/packer.cpp.in ${source} @ONLY)
  if(architecture IN_LIST portable_levels)
    set(packer ${folder}/${name}_packer)
    if(CMAKE_HOST_WIN32)
      string(APPEND packer .exe)
    endif()
    ingot_detail_add_host_program(${packer} ${source} "Building the packer of ${name}"
      FLAGS -O1 -fno-fast-math -DINGOT_PORTABLE DEPENDS ${folder}/${name}.hpp ${target}_ingot_model_${name})
  elseif(CMAKE_CROSSCOMPILING AND NOT CMAKE_CROSSCOMPILING_EMULATOR)
    message(FATAL_ERROR "ingot_add_model: packing for ${architecture} runs a program of the target. "
      "Set CMAKE_CROSSCOMPILING_EMULATOR, or use WEIGHTS embed.")
  else()
    set(packer ${symbol}_packer)
    add_executable(${packer} EXCLUDE_FROM_ALL ${source})
    add_dependencies(${packer} ${target}_ingot_model_${name})
    target_link_libraries(${packer} PRIVATE ingot::ingot)
    target_compile_options(${packer} PRIVATE -O1 -fno-fast-math -fexceptions ${${architecture}_flags})
    set_target_properties(${packer} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${folder})
  endif()
  return(PROPAGATE packer)
endfunction()

function(ingot_detail_add_packed_model target name folder architecture)
  ingot_detail_list_levels()
  string(MAKE_C_IDENTIFIER ingot_${target}_${name} symbol)
  set(saves_memory false)
  if(architecture STREQUAL cortex-m4)
    set(saves_memory true)
  endif()

  ingot_detail_add_packer()
  set(stem ${folder}/${name})
  add_custom_command(OUTPUT ${stem}_model.hpp ${stem}_packed.hpp ${stem}_weights.cpp
    COMMAND ${packer} ${folder}
    DEPENDS ${packer} ${stem}.safetensors ${target}_ingot_model_${name}
    COMMENT "Packing the weights of ${name} for ${architecture}"
    VERBATIM)
  add_custom_target(${symbol}_packing DEPENDS ${stem}_weights.cpp)

  configure_file(${CMAKE_CURRENT_FUNCTION_LIST_DIR}/generator/packed_kernels.cpp.in ${stem}_kernels.cpp @ONLY)
  ingot_detail_add_objects(${symbol} ${stem}_kernels.cpp)
  target_sources(${symbol} PRIVATE ${stem}_weights.cpp)
  add_dependencies(${symbol} ${symbol}_packing)
  target_compile_options(${symbol} PRIVATE ${${architecture}_flags} -fno-exceptions -fno-rtti
    -fno-asynchronous-unwind-tables -Wno-overlength-strings -Wno-psabi)
  if(CMAKE_SYSTEM_NAME MATCHES "^(Generic|WASI)")
    set_target_properties(${symbol} PROPERTIES POSITION_INDEPENDENT_CODE OFF)
  endif()
  add_dependencies(${target} ${symbol})
  target_sources(${target} PRIVATE $<TARGET_OBJECTS:${symbol}>)
endfunction()
