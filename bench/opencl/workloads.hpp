// The graphs that the OpenCL benchmarks and the tuner program know by name.
#pragma once

#include <string>

#include "ingot/graph/graph.hpp"

/// A name and its sizes, such as "resnet50:1" or "bert:8:512". Throws, with the known forms, for any other. With
/// `is_open`, batches, lengths and the sides of images are ranges up to twice those sizes.
ingot::Graph workload(const std::string& name, bool is_open = false);
