// Seeded graphs of 8-bit layers, with awkward shapes, extreme values and scales that give ties.
#pragma once

#include <cstdint>
#include <span>

#include "ingot/formats/model.hpp"
#include "support/run_tensors.hpp"

namespace testing {

struct QuantisedCase {
  ingot::Model model;
  Tensors inputs;
};

/// A family of cases. Even seeds round `exact`, and odd ones `fast`.
struct QuantisedFamily {
  const char* name;
  QuantisedCase (*draw)(std::uint32_t seed);
};

/// One for each kind of layer, and last "network", whose cases give the optimizer something to rewrite.
std::span<const QuantisedFamily> quantised_families();

/// 8-bit layers of all kinds on images, with branches and several outputs.
QuantisedCase random_quantised_graph(std::uint32_t seed);

/// The number of bytes that differ, with all those of an output of another type or shape.
std::size_t differing_bytes(const Tensors& actual, const Tensors& expected);

}  // namespace testing
