// The core of Ingot: the typed builder, networks, and the reference and CPU back ends.
#pragma once

#include "ingot/backends/cpu/cpu.hpp"
#include "ingot/backends/cpu/thread_pool.hpp"
#include "ingot/backends/reference/reference.hpp"
#include "ingot/formats/npy.hpp"
#include "ingot/graph/builder.hpp"
#include "ingot/graph/fusion.hpp"
#include "ingot/graph/graphviz.hpp"
#include "ingot/graph/plan_table.hpp"
#include "ingot/graph/quantised_builder.hpp"
#include "ingot/network/dynamic_network.hpp"
#include "ingot/network/network.hpp"
#include "ingot/network/variants.hpp"
