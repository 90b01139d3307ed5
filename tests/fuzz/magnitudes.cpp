// Tells libFuzzer how large a model's extents are. Overflows need large ones, which seldom reach new code on the way.
#include <bit>
#include <cstdint>

#include "ingot/formats/model.hpp"
#include "targets.hpp"

namespace {

constexpr int magnitudes = 5;

/// By layer, by input or output, by axis from the last, and by magnitude.
[[gnu::section("__libfuzzer_extra_counters")]] std::uint8_t reached[ingot::Layer::size][2][ingot::max_rank][magnitudes];

}  // namespace

void fuzz::note_magnitudes(const ingot::Model& model) {
  const ingot::Graph& graph = model.graph;
  for (ingot::NodeId id = 0; id < graph.size(); ++id) {
    for (int side = 0; side < (graph[id].inputs.count > 0 ? 2 : 1); ++side) {
      const ingot::Shape shape = graph.open.typical(side == 0 ? graph.shape(id) : graph.input_shape(id, 0));
      for (int axis = 0; axis < shape.rank; ++axis) {
        const auto bits = std::bit_width(static_cast<unsigned>(shape[-1 - axis]));
        reached[graph[id].layer.index()][side][axis][bits / 7] = 1;
      }
    }
  }
}
