// A graph with values to run it on, and the means to draw both at random.
#pragma once

#include <cstdint>
#include <cstdlib>
#include <initializer_list>
#include <numeric>
#include <random>
#include <string>
#include <vector>

#include "ingot/graph/graph.hpp"
#include "ingot/tensor/weights.hpp"

namespace testing {

using Floats = std::vector<float>;

/// The same numbers for a seed under every standard library, which the distributions of <random> do not give.
class Random {
 public:
  explicit Random(std::uint32_t seed) : engine_(seed) {}

  int between(int low, int high) { return low + static_cast<int>(engine_() % static_cast<unsigned>(high - low + 1)); }
  bool one_in(int chances) { return between(1, chances) == 1; }
  float real(float low, float high) { return low + (high - low) * static_cast<float>(engine_() >> 8) * 0x1p-24F; }

  template <class T>
  T among(std::initializer_list<T> choices) {
    return choices.begin()[between(0, static_cast<int>(choices.size()) - 1)];
  }

  Floats values(std::size_t count, float low = -1, float high = 1) {
    Floats result(count);
    for (float& value : result) value = real(low, high);
    return result;
  }

 private:
  std::mt19937 engine_;
};

/// How many seeds to draw. INGOT_TEST_SCALE multiplies it, for a longer search than the suite's.
inline std::uint32_t seed_count(std::uint32_t usual) {
  const char* scale = std::getenv("INGOT_TEST_SCALE");
  return scale == nullptr ? usual : usual * std::stoul(scale);
}

/// `seed_count` seeds, which start at INGOT_TEST_FIRST_SEED if that is set.
inline std::vector<std::uint32_t> seeds(std::uint32_t usual) {
  const char* first = std::getenv("INGOT_TEST_FIRST_SEED");
  std::vector<std::uint32_t> result(seed_count(usual));
  std::iota(result.begin(), result.end(), first == nullptr ? 0 : std::stoul(first));
  return result;
}

struct Case {
  ingot::Graph graph;
  ingot::Weights weights;
  std::vector<Floats> inputs;
};

/// Records a case, drawing values for each input and weight that it adds.
class CaseBuilder : public Random {
 public:
  using Random::Random;

  ingot::Graph& graph() { return case_.graph; }
  /// A copy, since adding a node moves the others.
  ingot::Shape shape(ingot::NodeId id) const { return case_.graph.shape(id); }

  ingot::NodeId input(const ingot::Shape& shape, float low = -1, float high = 1);
  ingot::NodeId constant(const ingot::Shape& shape, float low = -1, float high = 1);
  ingot::NodeId stored(const ingot::TensorData& tensor);
  /// An input or a constant.
  ingot::NodeId operand(const ingot::Shape& shape, float low = -1, float high = 1);

  /// Adds a layer with weights scaled so that its output is about as large as its input.
  ingot::NodeId add(const ingot::Conv2d& conv, ingot::NodeId x);
  ingot::NodeId add(const ingot::TransposedConv2d& conv, ingot::NodeId x);
  ingot::NodeId add(const ingot::Dense& dense, ingot::NodeId x);
  ingot::NodeId add(const ingot::BatchNorm& norm, ingot::NodeId x);
  ingot::NodeId add(const ingot::Layer& layer, std::initializer_list<ingot::NodeId> from) {
    return graph().add(layer, from);
  }

  Case finish(const std::vector<ingot::NodeId>& outputs);

 private:
  ingot::NodeId add_product(const ingot::Layer& layer, const ingot::Parameters& parameters, ingot::NodeId x);

  Case case_;
};

/// A recorded graph with seeded weights and inputs.
Case case_of(ingot::Graph graph, std::uint32_t seed = 1);

}  // namespace testing
