// The OpenCL component: the back end `OpenCl<>`, its devices and options, and the tuner.
#pragma once

#include "ingot/backends/opencl/opencl.hpp"
#include "ingot/tuning/tuner.hpp"
