#include "tosa/cases.hpp"

#include <cmath>
#include <limits>
#include <type_traits>

#include "cli/probes.hpp"
#include "ingot/backends/reference/values.hpp"
#include "support/random_graphs.hpp"
#include "support/random_layers.hpp"

namespace testing {
namespace {

using namespace ingot;
using enum ElementType;

bool may_be_one_step_off(const Graph& graph, NodeId id) {
  if (!graph.is<Quantised>(id)) return graph.is<Quantise>(id);
  const auto layer = graph.as<Quantised>(id);
  if (layer.is<Normalise>()) return true;
  if (layer.is<Softmax>()) return layer.as<Softmax>().log;
  if (layer.is<Resize>()) return layer.as<Resize>().interpolation == Interpolation::linear && graph[id].info.type == u8;
  if (layer.is<Pool2d>() && graph[graph.input(id, 1)].layer != graph[graph.input(id, 3)].layer) return true;
  if (layer.rounding == Rounding::exact || layer.keeps_quantisation() || graph[id].info.type == i32) return false;
  return !layer.is<Elementwise>() || layer.as<Elementwise>().op == Op::multiply ||
         layer.as<Elementwise>().op == Op::prelu;
}

class Cases : Random {
 public:
  Cases() : Random(1) {
    add_probes();
    add_random_cases();
    add_windows();
    add_resizes();
    add_movement();
    add_special_values();
    add_overflows();
    add_large_biases();
    add_long_windows();
  }

  std::vector<TosaCase> all;

 private:
  /// i64 serves as indices. Half of the wider integers are small, as amounts to shift by.
  TensorData drawn(const TensorInfo& info) {
    TensorData values(info);
    for (std::int64_t i = 0; i < info.shape.size(); ++i) {
      const int reach = one_in(2) ? 8 : 20'000;
      if (is_real(info.type)) {
        detail::reference::store_real(values.output_ref(), i, real(-2, 2));
      } else {
        const int value = info.type == boolean ? between(0, 1)
                          : info.type == i64   ? between(-4, 3)
                                               : between(-reach, reach);
        detail::reference::store_integer(values.output_ref(), i, value);
      }
    }
    return values;
  }

  /// Draws the inputs, and the weights that the model lacks.
  void add(const std::string& name, Model model, NodeId output) {
    const Graph& graph = model.graph;
    TosaCase result{.name = name, .steps = may_be_one_step_off(graph, output) ? 1 : 0};
    for (const Port& port : graph.inputs) result.inputs.push_back(drawn(graph[port.node].info));
    for (NodeId id = 0; id < graph.size(); ++id) {
      if (!graph.is<Weight>(id) || model.weights.contains(graph.name(id))) continue;
      model.weights.set(std::string(graph.name(id)), drawn(graph[id].info));
    }
    model.graph.add_output(output);
    result.model = std::move(model);
    all.push_back(std::move(result));
  }

  static Model empty_model() { return {.weights = Weights(FilterLayout::ohwi)}; }

  void add_layer(const Layer& layer, const std::vector<TensorInfo>& inputs) {
    Model model = empty_model();
    std::vector<NodeId> nodes;
    nodes.reserve(inputs.size());
    for (const TensorInfo& input : inputs) nodes.push_back(model.graph.add_input(input));
    const NodeId output = model.graph.add(layer, nodes);
    add(kind_of(layer), model, output);
    for (int i = 0; i < 4; ++i) add_quantised(model.graph, output);
  }

  void add_probes() {
    for (const cli::Probe& probe : cli::probes()) {
      int accepted = 0;
      for (int i = 0; i < 2 * cli::type_count; ++i) {
        const auto& record = i % 2 == 0 ? probe.add : probe.add_quantised;
        if (!record) continue;
        const auto type = static_cast<ElementType>(i / 2);
        Model model = empty_model();
        const auto output = cli::try_probe(record, model.graph, type);
        if (!output) continue;
        add(probe.layer + (i % 2 == 0 ? " " : " q") + name_of(type), model, *output);
        ++accepted;
      }
      if (accepted == 0) throw Error("no type fits the probe of " + probe.layer);
    }
  }

  void add_floats(const std::string& name, const Case& given) {
    TosaCase result{name, {given.graph, given.weights}};
    for (int i = 0; i < given.graph.inputs.size(); ++i) {
      result.inputs.emplace_back(given.graph.shape(given.graph.inputs[i].node), given.inputs[i]);
    }
    all.push_back(std::move(result));
  }

  void add_random_cases() {
    for (const LayerFamily& family : layer_families()) {
      for (std::uint32_t seed = 1; seed <= 6; ++seed) {
        const Case given = family.draw(seed);
        add_floats(family.name, given);
        for (NodeId id = 0; id < given.graph.size(); ++id) add_quantised(given.graph, id);
      }
    }
    for (std::uint32_t seed = 1; seed <= 20; ++seed) add_floats("graph", random_graph(seed));
  }

  /// The 8-bit form of a float node, if it has one, with random types, scales, zero points and bounds.
  void add_quantised(const Graph& real_graph, NodeId id) {
    Quantised layer{.rounding = one_in(4) ? Rounding::fast : Rounding::exact};
    const auto take = [&]<class L>([[maybe_unused]] const L& inner) {
      if constexpr (std::is_constructible_v<Quantised::Inner, L>) layer.layer = inner;
      return std::is_constructible_v<Quantised::Inner, L>;
    };
    if (!real_graph[id].layer.visit(take) || layer.refusal() != nullptr || real_graph[id].info.type != f32) return;
    if (one_in(3) && Quantised{layer.layer, 0}.refusal() == nullptr) layer.lower = 0;

    Model model = empty_model();
    Graph& graph = model.graph;
    const auto weight = [&](const TensorInfo& info) { return graph.add(Weight{info}, {}, Name("w") + graph.size()); };
    const ElementType type = among({i8, u8});
    std::vector<NodeId> inputs;
    for (int i = 0; i < layer.first_parameter(); ++i) {
      const TensorInfo info{i == 2 ? i32 : type, real_graph.input_shape(id, i)};
      inputs.push_back(i > 0 && (layer.is_product() || one_in(2)) ? weight(info) : graph.add_input(info));
    }
    const auto add_grid = [&](float scale, ElementType stored) {
      inputs.push_back(graph.add(Fill{{}, scale}, {}));
      inputs.push_back(
          graph.add(Fill{{}, stored == i32 ? 0.0 : between(-40, 40) + (stored == u8 ? 128 : 0), stored}, {}));
    };
    for (int i = 0; i < layer.operands(); ++i) add_grid(real(0.005F, 0.05F), type);
    if (layer.is_product() && !one_in(3)) {
      const Shape channels{real_graph.shape(id)[-1]};
      const NodeId scales = inputs[layer.scale_input(1)] = weight({f32, channels});
      model.weights.set(std::string(graph.name(scales)), channels, values(channels.size(), 0.001F, 0.02F));
      if (one_in(3)) inputs[layer.zero_point_input(1)] = weight({type, channels});
    }
    if (layer.keeps_quantisation() || (layer.is<Pool2d>() && !one_in(3))) {
      inputs.insert(inputs.end(), {inputs[1], inputs[2]});
    } else if (layer.is<Softmax>()) {
      add_grid(among({1.0F / 256, 0.003F}), type);
    } else {
      add_grid(one_in(8) ? 1e-4F : real(0.02F, 0.3F), layer.is_product() && one_in(8) ? i32 : among({type, type, i8}));
    }
    const NodeId output = graph.add(layer, inputs);
    add(std::string("quantised ") + layer.kind(), model, output);
  }

  void add_windows() {
    const TensorInfo image{f32, {2, 7, 8, 4}};
    for (const Pooling pooling : {Pooling::max, Pooling::average}) {
      for (const bool counts : {false, true}) {
        add_layer(Pool2d{3, 2, 1, {1, 0, 0, 1}, true, counts, pooling}, {image});
        add_layer(Pool2d{2, 3, 2, 1, true, counts, pooling}, {image});
        add_layer(Pool2d{2, 1, 1, 3, false, counts, pooling}, {image});
      }
    }
    add_layer(Conv2d{.filters = 4, .kernel = 1, .stride = 20, .padding = {2, 0, 0, 0}},
              {image, {f32, {4, 1, 1, 4}}, {f32, {4}}});
    add_layer(TransposedConv2d{4, 2, 3, 2, {4, 0, 1, 5}, {2, 1}, 2}, {image, {f32, {4, 2, 2, 2}}, {f32, {4}}});
    add_layer(MatMul{true, true}, {{f32, {2, 1, 5, 3}}, {f32, {4, 6, 5}}});
    add_layer(MatMul{true, false}, {{f32, {2, 5, 3}}, {f32, {1, 1, 5, 6}}});
    add_layer(Softmax{0}, {{f32, {1, 3}}});
    add_layer(Softmax{1}, {{f32, {2, 1000}}});
    for (const Cell cell : {Cell::gru, Cell::peephole_lstm}) {
      const Recurrence layer{.cell = cell, .reverse = true, .has_lengths = true, .gate_limit = 1, .cell_limit = 0.5};
      std::vector<TensorInfo> inputs{
          {f32, {3, 2, 4 * layer.gates()}}, {f32, {4 * layer.gates(), 4}}, {f32, {layer.states(), 2, 4}}};
      if (layer.has_extra()) inputs.push_back({f32, {3, 4}});
      inputs.push_back({i32, {2}});
      add_layer(layer, inputs);
      all.back().inputs.back() = TensorData({2}, std::vector{1, 3});
    }
  }

  void add_resizes() {
    const TensorInfo image{f32, {1, 5, 40, 2}};
    for (int i = 0; i <= static_cast<int>(Coordinates::crop); ++i) {
      for (const Interpolation interpolation : {Interpolation::nearest, Interpolation::linear, Interpolation::cubic}) {
        Resize resize{{among({1, 9, 10}), among({2, 13, 80})}, interpolation, static_cast<Coordinates>(i)};
        add_layer(resize, {image});
        resize.rows = {.begin = -0.2F, .end = 0.9F};
        resize.antialias = resize.exclude_outside = true;
        add_layer(resize, {image});
      }
    }
  }

  void add_movement() {
    for (const ElementType type : {f32, u8, boolean}) {
      const TensorInfo box{type, {4, 5, 4}};
      for (const PadMode mode :
           {PadMode::constant, PadMode::reflect, PadMode::symmetric, PadMode::edge, PadMode::wrap}) {
        add_layer(Pad{{0, 2, 19}, {1, 3, 0}, 3, mode}, {box});
      }
      add_layer(Slice{{3, 1, 3}, {2, 2, 4}, {-2, 3, -1}}, {box});
      add_layer(Gather{2, 1}, {box, {i64, {4, 2, 3}}});
      add_layer(Gather{1}, {box, {i64, {}}});
      add_layer(GatherElements{-1}, {box, {i64, {3, 2, 6}}});
      add_layer(GatherNd{1}, {box, {i64, {4, 3, 2}}});
      add_layer(TopIndices{1, 1, true, true}, {box});
      add_layer(Concat{0}, std::vector(70, TensorInfo{type, {1, 2}}));
      add_layer(Reduce{Reduction::max, {0, 1, 2}}, {box});
    }
    add_layer(Gather{}, {{i8, {256}}, {u8, {9}}});
    add_layer(CumulativeSum{0, true, true}, {{i32, {11, 2}}});
    for (const ElementType from : {f32, f16, i8, u8, i16, i32, boolean}) {
      for (const ElementType to : {f16, bf16, i8, u8, i16, i32, i64, boolean}) add_layer(Cast{to}, {{from, {24}}});
    }
  }

  /// Integers at the ends of their range, in every pair, where a plain TOSA operator would be unpredictable.
  void add_overflows() {
    constexpr int most = std::numeric_limits<int>::max();
    const std::vector numbers{most, most - 1, 1 << 30, 65537, 2, 1, 0, -1, -7, -most, -most - 1, -most - 1};
    const auto add_on = [&](const Layer& layer, int arity) {
      const TensorInfo row{i32, {12}};
      add_layer(layer, arity == 1 ? std::vector{row} : std::vector{row, TensorInfo{i32, {12, 1}}});
      for (TensorData& input : all.back().inputs) input = TensorData(input.shape(), numbers);
    };
    for (const Op op : {Op::abs, Op::negate, Op::add, Op::subtract, Op::multiply, Op::squared_difference, Op::divide,
                        Op::floor_divide, Op::modulo, Op::remainder, Op::prelu}) {
      add_on(Elementwise{op}, is_binary(op) ? 2 : 1);
    }
    add_on(Cast{u8}, 1);
    add_on(CumulativeSum{}, 1);
    for (const int shift : {-31, -9, 0, 3, 30}) {
      for (const ElementType to : {u8, i16, i32}) add_on(Rescale{to, 1234567890, shift, -5, 7}, 1);
    }
    for (const Reduction reduction : {Reduction::sum, Reduction::mean}) {
      for (const Shape& shape : {Shape{6, 2}, Shape{4, 3}, Shape{1, 12}}) {
        add_layer(Reduce{reduction, {1}}, {{i32, shape}});
        all.back().inputs[0] = TensorData(shape, numbers);
      }
    }
  }

  /// Channels that are dead, or whose factor is near 1, with biases near the ends of i32.
  void add_large_biases() {
    constexpr int most = std::numeric_limits<int>::max();
    for (const int bias : {(1 << 30) + 5, -most, most}) {
      Model model = empty_model();
      Graph& graph = model.graph;
      model.weights.set("scales", Shape{4}, std::vector{1e-11F, 3e-9F, 0.7F, 0.001F});
      const NodeId one = graph.add(Fill{{}, 1}, {});
      const NodeId zero = graph.add(Fill{{}, 0, i8}, {});
      const NodeId output =
          graph.add(Quantised{Conv2d{.filters = 4, .kernel = 2}},
                    {graph.add_input({i8, {1, 4, 4, 2}}), graph.add(Weight{{i8, {4, 2, 2, 2}}}, {}, "weight"),
                     graph.add(Fill{{4}, static_cast<double>(bias), i32}, {}), one, zero,
                     graph.add(Weight{{f32, {4}}}, {}, "scales"), zero, one, zero});
      add("large bias", model, output);
    }
  }

  void add_long_windows() {
    for (const Pooling pooling : {Pooling::max, Pooling::average}) {
      add_layer(Pool2d{.kernel = {8200, 1}}.as(pooling), {{f32, {1, 8200, 1, 1}}});
    }
    add_layer(Pool2d{.kernel = 1, .stride = 9000}, {{f32, {1, 2, 2, 1}}});
    add_layer(Normalise{Statistic::l2}, {{f32, {9, 7}}});
  }

  /// Ties, whole quotients, signs and extremes, in every pair.
  void add_special_values() {
    constexpr float infinite = std::numeric_limits<float>::infinity();
    const std::vector<float> usual{0, 1, -1, 0.5, -1.5, 2.5, 3, -3, 6, 7, -21, 41, 1e-6F, -0.999F};
    const std::vector<float> extreme{80, -80, 1e20F, -1e20F, 1e-20F, infinite, -infinite, std::nanf("")};
    const auto add_on = [&](const Layer& layer, const std::vector<float>& numbers, int arity) {
      const int count = static_cast<int>(numbers.size());
      Tensors inputs{TensorData({count}, numbers), TensorData({count, 1}, numbers)};
      inputs.resize(arity);
      Model model = empty_model();
      std::vector<NodeId> nodes;
      for (const TensorData& input : inputs) nodes.push_back(model.graph.add_input(input.info()));
      model.graph.add_output(model.graph.add(layer, nodes));
      all.push_back({std::string("special ") + kind_of(layer), model, inputs});
    };
    for (int i = 0; i < ingot::detail::op_count; ++i) {
      const Elementwise layer{static_cast<Op>(i), 0.25, 2};
      const bool divides = layer.op == Op::floor_divide || layer.op == Op::modulo || layer.op == Op::remainder;
      add_on(layer, {usual.begin(), usual.end() - (divides ? 2 : 0)}, layer.arity());
      if (!is_binary(layer.op)) add_on(layer, extreme, 1);
    }
    for (const ElementType to : {i8, u8, i32, boolean}) {
      for (const auto& numbers : {usual, extreme}) add_on(Cast{to}, numbers, 1);
    }
    add_on(TopIndices{}, extreme, 1);
    add_on(Reduce{Reduction::max, {0}}, extreme, 1);
  }
};

}  // namespace

std::vector<TosaCase> tosa_cases() { return Cases().all; }

}  // namespace testing
