# ingot_add_model: turns a model file into a header. The source tree and the installed package both read this.
cmake_policy(PUSH)
cmake_policy(VERSION 3.25)

# The functions may be called from folders in which the imported targets are not visible, so what they need of those
# is noted here. When cross-compiling, the headers that are not found for the target may still be the host's own.
set(ingot_generator_headers "")
set(ingot_generator_lacks "")
foreach(ingot_dependency Eigen3::Eigen ingot::protozero ingot::flatbuffers)
  if(TARGET ${ingot_dependency})
    get_target_property(ingot_folders ${ingot_dependency} INTERFACE_INCLUDE_DIRECTORIES)
    list(APPEND ingot_generator_headers ${ingot_folders})
  elseif(NOT CMAKE_CROSSCOMPILING)
    list(APPEND ingot_generator_lacks ${ingot_dependency})
  endif()
endforeach()
set_property(GLOBAL PROPERTY ingot_generator_headers ${ingot_generator_headers})
set_property(GLOBAL PROPERTY ingot_generator_lacks ${ingot_generator_lacks})

if(TARGET OpenCL::Headers AND TARGET OpenCL::HeadersCpp)
  get_target_property(ingot_folders OpenCL::Headers INTERFACE_INCLUDE_DIRECTORIES)
  get_target_property(ingot_more_folders OpenCL::HeadersCpp INTERFACE_INCLUDE_DIRECTORIES)
  set_property(GLOBAL PROPERTY ingot_opencl_headers ${ingot_folders} ${ingot_more_folders})
  set_property(GLOBAL PROPERTY ingot_has_opencl_headers TRUE)
endif()

# ingot_detail_add_host_program(<program> <source> <comment> [FLAGS <flag>...] [DEPENDS <file>...])
# A program that runs on the build machine takes none of the project's flags, and has a command of its own.
function(ingot_detail_add_host_program program source comment)
  cmake_parse_arguments(PARSE_ARGV 3 given "" "" "FLAGS;DEPENDS")
  if(CMAKE_CROSSCOMPILING)
    find_program(INGOT_HOST_CXX_COMPILER NAMES c++ g++ clang++ REQUIRED NO_CMAKE_FIND_ROOT_PATH
      DOC "The compiler that builds Ingot's generator and packers for the build machine")
    set(compiler ${INGOT_HOST_CXX_COMPILER})
  else()
    separate_arguments(compiler_arguments NATIVE_COMMAND "${CMAKE_CXX_COMPILER_ARG1}")
    set(compiler ${CMAKE_CXX_COMPILER} ${compiler_arguments})
  endif()
  execute_process(COMMAND ${compiler} --version OUTPUT_VARIABLE version)
  ingot_detail_list_limits()
  set(limits ${gcc_limits})
  if(version MATCHES "clang")
    set(limits ${clang_limits})
  endif()
  get_target_property(own_headers ingot::ingot INTERFACE_INCLUDE_DIRECTORIES)
  get_property(headers GLOBAL PROPERTY ingot_generator_headers)
  # With -idirafter, a folder in the target's system root cannot stand in for the host's C library.
  add_custom_command(OUTPUT ${program}
    COMMAND ${CMAKE_CXX_COMPILER_LAUNCHER} ${compiler} -std=c++20 ${limits} ${given_FLAGS} "-I$<JOIN:${own_headers},;-I>"
      "-idirafter$<JOIN:${headers},;-idirafter>" -c ${source} -o ${program}.o -MD -MT ${program} -MF ${program}.d
    COMMAND ${compiler} ${program}.o -o ${program}
    DEPENDS ${source} ${given_DEPENDS}
    DEPFILE ${program}.d
    COMMENT ${comment}
    COMMAND_EXPAND_LISTS VERBATIM)
endfunction()

# Sets `program` to the generator, and `program_target` to the target that builds it, if any.
function(ingot_detail_find_generator)
  if(INGOT_GENERATOR)
    set(program ${INGOT_GENERATOR})
    set(program_target "")
    return(PROPAGATE program program_target)
  endif()
  set(program ${CMAKE_BINARY_DIR}/ingot_models/ingot_generator)
  if(CMAKE_HOST_WIN32)
    string(APPEND program .exe)
  endif()
  set(program_target ingot_generator)
  if(TARGET ingot_generator)
    return(PROPAGATE program program_target)
  endif()

  get_property(lacks GLOBAL PROPERTY ingot_generator_lacks)
  if(lacks)
    list(JOIN lacks " and " lacks)
    string(REPLACE "ingot::" "" lacks "${lacks}")
    message(FATAL_ERROR "ingot_add_model needs the headers of ${lacks} "
      "(on Debian, libprotozero-dev and libflatbuffers-dev), or INGOT_GENERATOR set to the program ingot.")
  endif()
  file(MAKE_DIRECTORY ${CMAKE_BINARY_DIR}/ingot_models)
  ingot_detail_add_host_program(${program} ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/generator/main.cpp
    "Building Ingot's generator")
  add_custom_target(ingot_generator DEPENDS ${program})
  return(PROPAGATE program program_target)
endfunction()

include(${CMAKE_CURRENT_LIST_DIR}/ingot-levels.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/ingot-model-class.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/ingot-packed-model.cmake)

# ingot_add_model(<target> MODEL <file> NAME <name> [SHAPE <input>=1x3x224x224...] [WEIGHTS embed|file|packed]
#                 [VARIANTS <input>=1x16,<input>=1x16...] [STATE <input>=<output>...] [ROUNDING exact|fast]
#                 [ARCH native|all|<level>...] [BACKENDS [opencl] [cpu]] [FILL <input>=16000...]
#                 [PRECISION f32|bf16|f16] [SIGNATURE <name>] [OUTPUTS <name>...] [WEIGHT_BITS 8|4])
#
# Lets the target include <name>.hpp, which offers <name>::graph and <name>::weights(), and links ingot::ingot.
# With ARCH or BACKENDS there is also the class <name>::Model in <name>_model.hpp.
function(ingot_add_model target)
  cmake_parse_arguments(PARSE_ARGV 1 given "" "MODEL;NAME;WEIGHTS;ROUNDING;PRECISION;SIGNATURE;WEIGHT_BITS"
    "SHAPE;FILL;VARIANTS;STATE;OUTPUTS;ARCH;BACKENDS")
  if(NOT DEFINED given_BACKENDS)
    set(given_BACKENDS cpu)
  elseif(NOT DEFINED given_ARCH AND CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64)$")
    set(given_ARCH all)
  elseif(NOT DEFINED given_ARCH)
    set(given_ARCH sse2 avx2 avx512)
  endif()
  if(given_ARCH STREQUAL cortex-m4 AND NOT DEFINED given_WEIGHTS)
    set(given_WEIGHTS packed)
  endif()
  string(COMPARE EQUAL "${given_WEIGHTS}" packed is_packed)
  get_property(has_opencl GLOBAL PROPERTY ingot_has_opencl_headers)
  if(NOT TARGET ${target})
    message(FATAL_ERROR "ingot_add_model: there is no target named '${target}'.")
  elseif(DEFINED given_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "ingot_add_model: '${given_UNPARSED_ARGUMENTS}' is not MODEL, NAME, SHAPE, FILL, VARIANTS, "
      "STATE, SIGNATURE, OUTPUTS, WEIGHTS, WEIGHT_BITS, ROUNDING, PRECISION, ARCH or BACKENDS.")
  elseif(DEFINED given_KEYWORDS_MISSING_VALUES)
    message(FATAL_ERROR "ingot_add_model: ${given_KEYWORDS_MISSING_VALUES} needs a value.")
  elseif(NOT DEFINED given_MODEL OR NOT DEFINED given_NAME)
    message(FATAL_ERROR "ingot_add_model needs MODEL <file> and NAME <name>.")
  elseif(NOT given_NAME MATCHES "^[A-Za-z][A-Za-z0-9_]*$")
    message(FATAL_ERROR
      "ingot_add_model: NAME '${given_NAME}' must be a letter followed by letters, digits and underscores.")
  elseif(DEFINED given_WEIGHTS AND NOT given_WEIGHTS MATCHES "^(embed|file|packed)$")
    message(FATAL_ERROR "ingot_add_model: WEIGHTS must be embed, file or packed, not '${given_WEIGHTS}'.")
  elseif(DEFINED given_WEIGHT_BITS AND NOT given_WEIGHT_BITS MATCHES "^(8|4)$")
    message(FATAL_ERROR "ingot_add_model: WEIGHT_BITS must be 8 or 4, not '${given_WEIGHT_BITS}'.")
  elseif(DEFINED given_ROUNDING AND NOT given_ROUNDING MATCHES "^(exact|fast)$")
    message(FATAL_ERROR "ingot_add_model: ROUNDING must be exact or fast, not '${given_ROUNDING}'.")
  elseif(DEFINED given_PRECISION AND NOT given_PRECISION MATCHES "^(f32|bf16|f16)$")
    message(FATAL_ERROR "ingot_add_model: PRECISION must be f32, bf16 or f16, not '${given_PRECISION}'.")
  elseif(NOT given_BACKENDS MATCHES "^(opencl|cpu|opencl;cpu)$")
    message(FATAL_ERROR "ingot_add_model: BACKENDS must be cpu, opencl, or opencl cpu.")
  elseif(opencl IN_LIST given_BACKENDS AND NOT has_opencl)
    message(FATAL_ERROR "ingot_add_model: BACKENDS opencl needs OpenCL's headers (on Debian, opencl-clhpp-headers).")
  elseif(DEFINED given_ARCH AND DEFINED given_VARIANTS)
    message(FATAL_ERROR "ingot_add_model: VARIANTS cannot be compiled apart, with ARCH or BACKENDS.")
  elseif(is_packed AND (NOT given_ARCH MATCHES "^[^;]+$" OR given_ARCH STREQUAL all OR opencl IN_LIST given_BACKENDS))
    message(FATAL_ERROR "ingot_add_model: WEIGHTS packed is for the CPU and one ARCH, such as native or cortex-m4.")
  elseif(given_ARCH STREQUAL cortex-m4 AND NOT (is_packed AND CMAKE_CROSSCOMPILING))
    message(FATAL_ERROR "ingot_add_model: ARCH cortex-m4 needs WEIGHTS packed, and a toolchain such as arm-none-eabi.")
  elseif(DEFINED given_ARCH AND NOT is_packed AND NOT CMAKE_EXECUTABLE_FORMAT STREQUAL ELF AND NOT MINGW)
    message(FATAL_ERROR "ingot_add_model: ARCH needs WEIGHTS packed, MinGW, or an ELF target such as Linux.")
  elseif(TARGET ${target}_ingot_model_${given_NAME})
    message(FATAL_ERROR "ingot_add_model: '${target}' already has a model named '${given_NAME}'.")
  endif()
  if(DEFINED given_ARCH)
    ingot_detail_order_levels(given_ARCH "ingot_add_model: ARCH")
  endif()

  cmake_path(ABSOLUTE_PATH given_MODEL NORMALIZE)
  set(folder ${CMAKE_CURRENT_BINARY_DIR}/ingot_models/${target})
  set(stem ${folder}/${given_NAME})
  # The header holds no path, so a definition tells it where the weights are.
  string(MAKE_C_IDENTIFIER INGOT_FOLDER_OF_${target} folder_macro)
  set(folder_definition "${folder_macro}=\"${folder}\"")
  set(options --folder-macro ${folder_macro})
  if(is_packed)
    set(given_WEIGHTS file)  # For the packer.
  endif()
  set(keywords SHAPE FILL VARIANTS STATE OUTPUTS SIGNATURE ROUNDING PRECISION WEIGHTS WEIGHT_BITS)
  set(flags --shape --fill --variant --state --outputs --signature --rounding --precision --weights --weight-bits)
  foreach(keyword flag IN ZIP_LISTS keywords flags)
    foreach(value IN LISTS given_${keyword})
      # TensorFlow puts semicolons in names, which a list would split.
      string(REPLACE ";" "$<SEMICOLON>" value "${value}")
      list(APPEND options ${flag} "${value}")
    endforeach()
  endforeach()
  set(outputs ${stem}.hpp ${stem}.safetensors)
  if(DEFINED given_ARCH AND NOT is_packed)
    list(APPEND options --model-class)
    list(APPEND outputs ${stem}_model.hpp)
  endif()

  ingot_detail_find_generator()
  add_custom_command(OUTPUT ${outputs}
    COMMAND ${program} compile ${given_MODEL} --name ${given_NAME} --output-dir ${folder} --depfile ${stem}.d ${options}
    DEPENDS ${given_MODEL} ${program} ${program_target}
    DEPFILE ${stem}.d
    COMMENT "Generating ${given_NAME}.hpp"
    VERBATIM)
  add_custom_target(${target}_ingot_model_${given_NAME} DEPENDS ${stem}.hpp)
  add_dependencies(${target} ${target}_ingot_model_${given_NAME})
  set(headers $<BUILD_INTERFACE:${folder}>)
  set(library ingot::ingot)
  if(is_packed)
    ingot_detail_add_packed_model(${target} ${given_NAME} ${folder} ${given_ARCH})
  elseif(DEFINED given_ARCH)
    ingot_detail_add_model_class(${target} ${given_NAME} ${folder} "${given_ARCH}" "${given_BACKENDS}")
  endif()
  if(DEFINED given_ARCH)
    # ingot::ingot would raise a target that asks for C++17 to C++20, which <name>_model.hpp does not need.
    get_target_property(own_headers ingot::ingot INTERFACE_INCLUDE_DIRECTORIES)
    list(APPEND headers "$<BUILD_INTERFACE:${own_headers}>")
    set(library $<$<NOT:$<STREQUAL:$<TARGET_PROPERTY:CXX_STANDARD>,17>>:ingot::ingot>)
  endif()

  # Properties, as target_link_libraries would force its keyword or its plain form on the user's own calls.
  foreach(scope "" INTERFACE_)
    set_property(TARGET ${target} APPEND PROPERTY ${scope}INCLUDE_DIRECTORIES ${headers})
    set_property(TARGET ${target} APPEND PROPERTY ${scope}LINK_LIBRARIES ${library})
    set_property(TARGET ${target} APPEND PROPERTY ${scope}COMPILE_DEFINITIONS "$<BUILD_INTERFACE:${folder_definition}>")
  endforeach()
endfunction()

cmake_policy(POP)
