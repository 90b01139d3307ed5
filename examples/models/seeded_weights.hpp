// Random weights for any graph, scaled so that activations stay near 1 at any depth.
#pragma once

#include <algorithm>
#include <cmath>
#include <random>
#include <string>
#include <vector>

#include "ingot/graph/graph.hpp"
#include "ingot/tensor/weights.hpp"

namespace models {
namespace detail {

/// A factor for each node's weights. The longer branch into each residual add is damped, or every block would double
/// the variance.
inline std::vector<float> residual_gains(const ingot::Graph& graph) {
  std::vector<int> depths(graph.size(), 0);
  std::vector<ingot::NodeId> branches;
  for (ingot::NodeId id = 0; id < graph.size(); ++id) {
    if (graph[id].constant || graph.inputs_of(id).empty()) continue;
    const ingot::NodeId deepest = std::ranges::max(graph.inputs_of(id), {}, [&](int input) { return depths[input]; });
    depths[id] = depths[deepest] + 1;
    const bool adds = graph.is<ingot::Elementwise>(id) && graph.as<ingot::Elementwise>(id).op == ingot::Op::add;
    if (adds && !graph[graph.input(id, 0)].constant && !graph[graph.input(id, 1)].constant) branches.push_back(deepest);
  }
  std::vector<float> gains(graph.size(), 1.0F);
  for (const ingot::NodeId id : branches) gains[id] = 1 / std::sqrt(static_cast<float>(branches.size()));
  return gains;
}

struct Interval {
  float low = -1;
  float high = 1;
};

/// The range of values for the weight that is the `index`-th input of a node.
inline Interval weight_interval(const ingot::Graph& graph, ingot::NodeId id, int index, float gain) {
  const Interval offset{-0.1F * gain, 0.1F * gain};
  if (graph.is<ingot::BatchNorm>(id) && index > 0) {
    const Interval scale_shift_mean_variance[] = {{0.8F * gain, 1.2F * gain}, offset, offset, {0.8F, 1.2F}};
    return scale_shift_mean_variance[index - 1];
  }
  if ((!graph.is<ingot::Conv2d>(id) && !graph.is<ingot::Dense>(id)) || index == 0) return {};
  if (index > 1) return offset;
  // A uniform variable on [-b, b] has the variance b^2 / 3, and an activation before the layer about halves the energy.
  const ingot::NodeId source = graph.input(id, 0);
  const bool activated = graph.is<ingot::Elementwise>(source) && graph.inputs_of(source).size() == 1;
  const ingot::Shape& shape = graph.input_shape(id, index);
  const float bound = gain * std::sqrt((activated ? 6.0F : 3.0F) / static_cast<float>(shape.size(1, shape.rank)));
  return {-bound, bound};
}

}  // namespace detail

/// Values for every weight of a graph as recorded: `seeded_weights(ingot::record(resnet18<>))`.
inline ingot::Weights seeded_weights(const ingot::Graph& graph, unsigned seed = 0) {
  const std::vector<float> gains = detail::residual_gains(graph);
  std::vector<detail::Interval> intervals(graph.size());
  for (ingot::NodeId id = 0; id < graph.size(); ++id) {
    for (int index = 0; const ingot::NodeId input : graph.inputs_of(id)) {
      intervals[input] = detail::weight_interval(graph, id, index++, gains[id]);
    }
  }

  std::mt19937 random(seed);
  ingot::Weights weights(ingot::FilterLayout::ohwi);
  for (ingot::NodeId id = 0; id < graph.size(); ++id) {
    if (!graph.is<ingot::Weight>(id)) continue;
    std::vector<float> values(graph[id].info.size());
    std::uniform_real_distribution<float> uniform(intervals[id].low, intervals[id].high);
    std::ranges::generate(values, [&] { return uniform(random); });
    weights.set(std::string(graph.name(id)), graph.shape(id), values);
  }
  return weights;
}

}  // namespace models
