# Compiles a model apart, behind the class <name>::Model. ingot-add-model.cmake reads this.

# Writes the header through which a model calls OpenCL without linking it. A function that is missing from the list
# shows when the program is linked.
function(ingot_detail_write_opencl_library file)
  set(functions GetPlatformIDs GetPlatformInfo GetDeviceIDs GetDeviceInfo CreateContext CreateContextFromType
    GetContextInfo CreateCommandQueue GetCommandQueueInfo CreateBuffer CreateSubBuffer CreateImage GetMemObjectInfo
    GetImageInfo GetSupportedImageFormats CreateProgramWithSource CreateProgramWithBinary BuildProgram GetProgramInfo
    GetProgramBuildInfo CreateKernel CreateKernelsInProgram SetKernelArg GetKernelInfo GetKernelWorkGroupInfo
    WaitForEvents GetEventInfo GetEventProfilingInfo Flush Finish GetExtensionFunctionAddressForPlatform)
  foreach(object Device Context CommandQueue MemObject Program Kernel Event)
    list(APPEND functions Retain${object} Release${object})
  endforeach()
  foreach(command ReadBuffer WriteBuffer FillBuffer CopyBuffer MapBuffer UnmapMemObject WriteImage CopyBufferToImage
      NDRangeKernel MarkerWithWaitList BarrierWithWaitList)
    list(APPEND functions Enqueue${command})
  endforeach()
  set(forwards "")
  foreach(function IN LISTS functions)
    string(APPEND forwards "[[maybe_unused]] static constexpr auto& ingot_cl${function} = "
      "ingot_opencl::Forward<\"cl${function}\", decltype(cl${function})>::call;\n"
      "#define cl${function} ingot_cl${function}\n")
  endforeach()
  configure_file(${CMAKE_CURRENT_FUNCTION_LIST_DIR}/generator/opencl_library.hpp.in ${file} @ONLY)
endfunction()

# An object library that is optimised, and exact, whatever the project's flags are.
function(ingot_detail_add_objects library source)
  add_library(${library} OBJECT EXCLUDE_FROM_ALL ${source})
  add_dependencies(${library} ${target}_ingot_model_${name})
  target_link_libraries(${library} PRIVATE ingot::ingot)
  target_compile_options(${library} PRIVATE -O2 -fno-fast-math -fno-lto -ffunction-sections -fdata-sections)
  target_compile_definitions(${library} PRIVATE NDEBUG "${folder_definition}")
  set_target_properties(${library} PROPERTIES POSITION_INDEPENDENT_CODE ON INTERPROCEDURAL_OPTIMIZATION OFF)
endfunction()

# Compiles the network for one back end and instruction set, and appends it to `symbols` and `objects`.
function(ingot_detail_add_network backend architecture)
  string(MAKE_C_IDENTIFIER ingot_${target}_${name}_${backend}_${architecture} symbol)
  string(COMPARE EQUAL ${backend} opencl INGOT_ON_OPENCL)
  set(stem ${folder}/${name}.${backend}.${architecture})
  configure_file(${CMAKE_CURRENT_FUNCTION_LIST_DIR}/generator/network.cpp.in ${stem}.cpp @ONLY)
  ingot_detail_add_objects(${symbol} ${stem}.cpp)
  ingot_detail_set_level(${symbol} ${symbol} ${architecture} "${best_first}")
  ingot_detail_list_levels()
  target_compile_options(${symbol} PRIVATE ${${architecture}_flags} -fexceptions)
  if(INGOT_ON_OPENCL)
    ingot_detail_write_opencl_library(${folder}/${name}.opencl_library.hpp)
    get_property(headers GLOBAL PROPERTY ingot_opencl_headers)
    target_include_directories(${symbol} SYSTEM PRIVATE ${headers})
  endif()
  ingot_detail_isolate(${symbol} ${symbol} ${stem})
  list(APPEND symbols ${symbol})
  list(APPEND objects ${stem}.o)
  return(PROPAGATE symbols objects)
endfunction()

function(ingot_detail_add_model_class target name folder best_first backends)
  set(symbols "")
  set(objects "")
  if(opencl IN_LIST backends)
    # The few layers that stay on the host take the instruction set that most machines have.
    list(GET best_first -1 oldest)
    ingot_detail_add_network(opencl ${oldest})
    set_property(TARGET ${target} APPEND PROPERTY LINK_LIBRARIES ${CMAKE_DL_LIBS})
    set_property(TARGET ${target} APPEND PROPERTY INTERFACE_LINK_LIBRARIES ${CMAKE_DL_LIBS})
  endif()
  if(cpu IN_LIST backends)
    foreach(architecture IN LISTS best_first)
      ingot_detail_add_network(cpu ${architecture})
    endforeach()
  endif()

  set(declarations "")
  set(candidates "")
  foreach(symbol IN LISTS symbols)
    string(APPEND declarations "extern \"C\" INGOT_HIDDEN const EntryPoints ${symbol};\n")
    string(APPEND candidates "&${symbol}, ")
  endforeach()
  configure_file(${CMAKE_CURRENT_FUNCTION_LIST_DIR}/generator/model.cpp.in ${folder}/${name}_model.cpp @ONLY)
  set(constructors ${target}_ingot_constructors_${name})
  ingot_detail_add_objects(${constructors} ${folder}/${name}_model.cpp)
  add_custom_target(${target}_ingot_objects_${name} DEPENDS ${objects})
  add_dependencies(${target} ${target}_ingot_objects_${name} ${constructors})
  target_sources(${target} PRIVATE $<TARGET_OBJECTS:${constructors}> ${objects})
endfunction()
