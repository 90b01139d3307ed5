# Firmware that runs a model on Arm's MPS2 board with a Cortex-M4, as qemu emulates it. `examples/run microcontroller`
# builds it with cmake/cortex-m4-toolchain.cmake.
cmake_minimum_required(VERSION 3.25)
project(microcontroller LANGUAGES CXX)

set(MODEL model.tflite CACHE FILEPATH "A model with one input and one output")
add_subdirectory(../.. ingot)

add_executable(firmware firmware.cpp board.cpp)
ingot_add_model(firmware MODEL ${MODEL} NAME classifier ARCH cortex-m4 WEIGHTS packed)
target_compile_options(firmware PRIVATE -O2 -Wall -Wextra -fno-exceptions -fno-rtti)
target_link_options(firmware PRIVATE -nostartfiles --specs=nano.specs -Wl,--gc-sections -T${PROJECT_SOURCE_DIR}/mps2.ld)
