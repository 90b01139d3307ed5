cmake_minimum_required(VERSION 3.25)
project(with_models LANGUAGES CXX)

if(INGOT_SOURCE)
  add_subdirectory(${INGOT_SOURCE} ingot)
else()
  find_package(ingot 0.1 REQUIRED)
endif()

add_executable(program program.cpp second_source.cpp)
ingot_add_model(program MODEL "the models/scale.onnx" NAME embedded SHAPE "x=1x2")
ingot_add_model(program MODEL "the models/scale.onnx" NAME beside SHAPE "x=1x3" WEIGHTS file)
add_custom_target(run COMMAND program > result.txt)
