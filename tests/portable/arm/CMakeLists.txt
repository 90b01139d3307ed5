# A project that compiles one model for all of Arm's levels. ../check_arm_levels.sh builds and runs it.
cmake_minimum_required(VERSION 3.25)
project(arm_levels LANGUAGES CXX)
add_subdirectory(../../.. ingot)

configure_file(levels.cpp.in levels.cpp COPYONLY)
add_executable(levels ${PROJECT_BINARY_DIR}/levels.cpp)
set_target_properties(levels PROPERTIES CXX_STANDARD 17)
ingot_add_model(levels MODEL ${MODEL} NAME halving ARCH all)
