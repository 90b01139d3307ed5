# A project of its own, which compiles an ONNX or TFLite model into a program. From the top of Ingot's tree:
#
#   cmake -B build && cmake --install build --prefix build/installed
#   cmake -S examples/imported_model -B build/imported -DCMAKE_PREFIX_PATH="$PWD/build/installed" -DMODEL=model.onnx
#   cmake --build build/imported && build/imported/classify input.npy
cmake_minimum_required(VERSION 3.25)
project(imported_model LANGUAGES CXX)

set(MODEL model.onnx CACHE FILEPATH "A classifier that takes one f32 tensor")
find_package(ingot 0.1 REQUIRED)

add_executable(classify classify.cpp)
ingot_add_model(classify MODEL ${MODEL} NAME classifier)
target_compile_options(classify PRIVATE -O2 -march=native)
