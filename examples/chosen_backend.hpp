// The back ends that an example runs on. CMake builds each example once for each choice.
#pragma once

#include "ingot/ingot.hpp"

#if defined(INGOT_EXAMPLE_OPENCL)
#include "ingot/opencl.hpp"

template <auto Graph>
using ChosenNetwork = ingot::Network<Graph, ingot::OpenCl<>, ingot::Cpu<>>;
#else
template <auto Graph>
using ChosenNetwork = ingot::Network<Graph, ingot::Cpu<>>;
#endif
