#include "support/random_quantised.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <string>
#include <vector>

#include "ingot/graph/quantisation.hpp"
#include "support/cases.hpp"

namespace testing {
namespace {

using namespace ingot;

struct Grid {
  float scale = 1;
  int zero_point = 0;
  ElementType type = ElementType::i8;
};

struct Operand {
  NodeId id = 0;
  Grid grid = {};
};

class Drawing : public Random {
 public:
  explicit Drawing(std::uint32_t seed) : Random(seed), rounding_(seed % 2 == 0 ? Rounding::exact : Rounding::fast) {}

  Graph& graph() { return case_.model.graph; }
  Shape shape(const Operand& x) { return graph().shape(x.id); }
  int channels() { return one_in(2) ? among({1, 3, 8, 16, 24, 32, 64, 130}) : between(1, 70); }
  Shape image() { return {between(1, 2), between(1, 11), between(1, 13), channels()}; }

  /// Powers of two make exact ties common.
  Grid grid(float scale) {
    const ElementType type = one_in(3) ? ElementType::u8 : ElementType::i8;
    scale = std::clamp(scale, 1e-36F, 1e36F);
    const int point = one_in(3) ? among({0, 128, 255}) : between(0, 255);
    return {is_dyadic_ ? std::exp2(std::round(std::log2(scale))) : scale * real(0.7F, 1.4F),
            type == ElementType::i8 ? point - 128 : point, type};
  }
  /// For results of about this size in 100 steps. Now and then it is far too fine or too coarse.
  Grid grid_for(float size) { return grid(size / 100 * (one_in(8) ? among({1e-2F, 1e-4F, 1e-9F, 1e3F, 1e12F}) : 1)); }

  TensorData bytes(const TensorInfo& info) {
    TensorData data(info);
    const int fixed = one_in(8) ? among({0, 127, 128, 255}) : -1;
    for (std::byte& value : data.bytes()) {
      value = static_cast<std::byte>(fixed >= 0 ? fixed : one_in(8) ? among({0, 127, 128, 255}) : between(0, 255));
    }
    return data;
  }
  NodeId input(const TensorData& values) {
    case_.inputs.push_back(values);
    return graph().add_input(values.info());
  }
  NodeId constant(const TensorData& values) {
    const std::string name = std::to_string(graph().size());
    case_.model.weights.set(name, values);
    return graph().add(Weight{values.info()}, {}, name);
  }
  Operand operand(const Shape& extents, bool is_constant = false) {
    const Grid own = grid(0.05F);
    return {is_constant ? constant(bytes({own.type, extents})) : input(bytes({own.type, extents})), own};
  }

  void append(std::vector<NodeId>& inputs, const Grid& of) {
    inputs.push_back(graph().add(Fill{{}, of.scale}, {}));
    inputs.push_back(graph().add(Fill{{}, 1.0 * of.zero_point, of.type}, {}));
  }

  Operand add(const Quantised::Inner& inner, std::vector<NodeId> inputs, const Grid& output) {
    Quantised layer{.layer = inner, .rounding = rounding_};
    if (one_in(3) && Quantised{inner, 0}.refusal() == nullptr) {
      layer.lower = among({0.F, -20 * output.scale});
      layer.upper = among({unbounded, 50 * output.scale});
    }
    append(inputs, output);
    return {graph().add(layer, inputs), output};
  }
  Operand apply(const Quantised::Inner& inner, const std::vector<Operand>& operands, const Grid& output) {
    std::vector<NodeId> inputs(operands.size());
    std::ranges::transform(operands, inputs.begin(), &Operand::id);
    for (const Operand& x : operands) append(inputs, x.grid);
    return add(inner, inputs, output);
  }

  Operand product(const Quantised::Inner& inner, const Operand& x, Operand weights, int outputs, int depth) {
    if (one_in(2)) weights.grid.zero_point = weights.grid.type == ElementType::i8 ? 0 : 128;
    std::vector<NodeId> inputs{x.id, weights.id};
    if (Quantised{inner}.has_bias()) {
      std::vector<std::int32_t> bias(outputs);
      const int largest = one_in(10) ? (1 << 30) - 1 : 20000;  // Sums may wrap.
      for (std::int32_t& value : bias) value = 2 * between(-largest, largest) + 1;
      inputs.push_back(constant(TensorData({outputs}, bias)));
    }
    append(inputs, x.grid);
    append(inputs, weights.grid);
    if (one_in(2)) {
      Floats scales(outputs);
      for (float& scale : scales) scale = grid(among({0.01F, 0.05F, 0.1F})).scale;
      inputs[inputs.size() - 2] = constant(TensorData({outputs}, scales));
      if (one_in(4) && !Quantised{inner}.is<TransposedConv2d>())
        inputs.back() = constant(bytes({weights.grid.type, {outputs}}));
    }
    return add(inner, inputs,
               grid_for(x.grid.scale * weights.grid.scale * 2e4F * std::sqrt(static_cast<float>(depth))));
  }

  template <class L>
  L window(L layer, const Shape& of) {
    layer.kernel = one_in(3) ? Size2d{3} : one_in(2) ? Size2d{1} : Size2d{between(1, 5), between(1, 5)};
    layer.stride = one_in(2) ? Size2d{1} : Size2d{between(1, 3), between(1, 3)};
    if (one_in(4)) layer.dilation = {between(1, 3), between(1, 3)};
    layer.padding = one_in(3) ? valid : Padding{between(0, 2), between(0, 2), between(0, 2), between(0, 2)};
    const TensorInfo info{ElementType::f32, of};
    if (one_in(3) || detail::infer_before_parameters(layer, {&info, 1}).error != nullptr) layer.padding = same;
    return layer;
  }

  template <class L>
  Operand convolve(const Operand& x, int filters, int groups) {
    const L layer = window(L{.filters = filters, .groups = groups, .bias = !one_in(4)}, shape(x));
    const Shape filter = layer.parameters(shape(x)).items[0].shape;
    return product(layer, x, operand(filter, true), filters, static_cast<int>(filter.size(1, 4)));
  }
  Operand conv(const Operand& x) {
    const int groups = one_in(4) ? among({2, 3, shape(x)[3]}) : 1;
    return shape(x)[3] % groups == 0 && groups > 1 ? convolve<Conv2d>(x, groups * between(1, 9), groups)
                                                   : convolve<Conv2d>(x, channels(), 1);
  }
  /// The form that has an algorithm of its own.
  Operand conv3x3(const Operand& x) {
    const Conv2d layer{.filters = channels(),
                       .kernel = 3,
                       .padding = std::min(shape(x)[1], shape(x)[2]) < 3 || one_in(2) ? same : Padding{0, 2, 1, 0},
                       .bias = !one_in(4)};
    return product(layer, x, operand({layer.filters, 3, 3, shape(x)[3]}, true), layer.filters, 9 * shape(x)[3]);
  }
  Operand depthwise(const Operand& x) { return convolve<Conv2d>(x, shape(x)[3], shape(x)[3]); }
  Operand transposed(const Operand& x) {
    const int groups = shape(x)[3] % 2 == 0 ? between(1, 2) : 1;
    return convolve<TransposedConv2d>(x, groups * between(1, 9), groups);
  }

  Operand arithmetic(const Operand& x, const Operand& y) {
    const Op op = among({Op::add, Op::subtract, Op::multiply});
    const float size = op == Op::multiply ? 1e4F * x.grid.scale * y.grid.scale : 150 * (x.grid.scale + y.grid.scale);
    return apply(Elementwise{op}, {x, y}, grid_for(size));
  }

  Operand pool(const Operand& x) {
    const Pooling pooling = among({Pooling::max, Pooling::average});
    const Pool2d layer =
        window(Pool2d{.ceil_mode = one_in(3), .count_padding = one_in(3), .pooling = pooling}, shape(x));
    return apply(layer, {x}, pooling == Pooling::max || one_in(2) ? x.grid : grid_for(100 * x.grid.scale));
  }

  Operand activation(const Operand& x) {
    if (one_in(4))
      return apply(Requantise{}, {x},
                   one_in(2) ? grid(x.grid.scale)
                             : Grid{x.grid.scale, x.grid.zero_point + (x.grid.type == ElementType::i8 ? 128 : -128),
                                    x.grid.type == ElementType::i8 ? ElementType::u8 : ElementType::i8});
    const auto layer = among<Elementwise>({{Op::relu},
                                           {Op::clamp, -1, 2},
                                           {Op::sigmoid},
                                           {Op::tanh},
                                           {Op::hard_swish},
                                           {Op::leaky_relu, 0.1F},
                                           {Op::abs}});
    return apply(layer, {x}, one_in(2) ? x.grid : grid(0.03F));
  }

  Operand pad(const Operand& x) {
    const Pad layer{{0, between(0, 2), between(0, 2), 0}, {0, between(0, 2), between(0, 2), 0}, one_in(4) ? 0.5F : 0};
    return apply(layer, {x}, x.grid);
  }

  QuantisedCase finish(NodeId output) {
    graph().add_output(output);
    return std::move(case_);
  }

 private:
  Rounding rounding_;
  bool is_dyadic_ = one_in(3);
  QuantisedCase case_;
};

template <Operand (Drawing::*Add)(const Operand&)>
QuantisedCase on_image(std::uint32_t seed) {
  Drawing draw(seed);
  const Shape shape =
      draw.one_in(12) ? Shape{1, draw.between(20, 40), draw.between(30, 110), draw.among({3, 8, 12})} : draw.image();
  return draw.finish((draw.*Add)(draw.operand(shape)).id);
}

/// The form that slides in registers, with enough channels for the widest.
QuantisedCase depthwise3x3(std::uint32_t seed) {
  Drawing draw(seed);
  const int channels = draw.one_in(2) ? 64 : draw.between(65, 150);
  const Operand x = draw.operand({draw.between(1, 2), draw.between(1, 12), draw.between(1, 12), channels});
  Conv2d layer{.filters = channels, .kernel = 3, .stride = draw.between(1, 2), .groups = channels};
  if (draw.one_in(2)) layer.dilation = {draw.between(1, 4), draw.between(1, 4)};
  layer.padding = Padding{draw.between(0, 3), draw.between(0, 3), draw.between(0, 3), draw.between(0, 3)};
  const TensorInfo info{ElementType::f32, draw.shape(x)};
  if (detail::infer_before_parameters(layer, {&info, 1}).error != nullptr) layer.padding = same;
  return draw.finish(draw.product(layer, x, draw.operand({channels, 3, 3, 1}, true), channels, 9).id);
}

QuantisedCase quantised_dense(std::uint32_t seed) {
  Drawing draw(seed);
  const int depth = draw.one_in(10) ? 70001 : draw.between(1, 300);  // The longest sums wrap.
  const Dense layer{depth > 300 ? 5 : draw.channels(), !draw.one_in(4)};
  const Operand x = draw.operand({draw.between(1, 19), depth});
  return draw.finish(draw.product(layer, x, draw.operand({layer.units, depth}, true), layer.units, depth).id);
}

QuantisedCase quantised_matmul(std::uint32_t seed) {
  Drawing draw(seed);
  const MatMul layer{draw.one_in(3), draw.one_in(2)};
  const int rows = draw.between(1, 19);
  const int depth = draw.between(1, 70);
  const int columns = draw.channels();
  const Operand a =
      draw.operand({draw.among({1, 3}), layer.transpose_a ? depth : rows, layer.transpose_a ? rows : depth});
  const Shape second{draw.among({1, 2}), 1, layer.transpose_b ? columns : depth, layer.transpose_b ? depth : columns};
  const Operand b = draw.operand(second, draw.one_in(2));
  if (!draw.one_in(5)) return draw.finish(draw.product(layer, a, b, columns, depth).id);
  const NodeId sums = draw.apply(layer, {a, b}, {1, 0, ElementType::i32}).id;
  return draw.finish(draw.one_in(2) ? sums : draw.graph().add(Cast{}, {sums}));
}

QuantisedCase arithmetic(std::uint32_t seed) {
  Drawing draw(seed);
  const Shape shape = draw.image();
  Shape other = shape;
  for (int axis = 0; seed % 4 >= 2 && axis < 4; ++axis) other[axis] = draw.one_in(2) ? 1 : shape[axis];
  const Operand x = draw.operand(shape);
  Operand y = draw.operand(other, draw.one_in(3));
  y.grid.scale *= draw.among({1.F, 1.F, 0.1F, 1e-4F, 30.F});
  return draw.finish((draw.one_in(2) ? draw.arithmetic(x, y) : draw.arithmetic(y, x)).id);
}

QuantisedCase reduce(std::uint32_t seed) {
  Drawing draw(seed);
  const Operand x = draw.operand(draw.image());
  const Reduce layer{draw.among({Reduction::mean, Reduction::sum}),
                     draw.among<Axes>({{1, 2}, {1, 2}, {-1}, {0}, {2, 3}}), draw.one_in(2)};
  return draw.finish(draw.apply(layer, {x}, draw.grid_for(layer.reduction == Reduction::sum ? 100 : 5)).id);
}

QuantisedCase softmax(std::uint32_t seed) {
  Drawing draw(seed);
  Operand x = draw.operand({draw.between(1, 3), draw.one_in(8) ? 5000 : draw.channels(), draw.between(1, 3)});
  x.grid.scale *= draw.among({0.1F, 1.F, 10.F});
  return draw.finish(
      draw.apply(Softmax{draw.between(1, 2)}, {x}, draw.one_in(3) ? draw.grid_for(0.5F) : Grid{1.F / 256, -128}).id);
}

QuantisedCase resize(std::uint32_t seed) {
  Drawing draw(seed);
  const Operand x = draw.operand(draw.image());
  const Resize layer{{draw.between(1, 25), draw.between(1, 25)},
                     draw.one_in(4) ? Interpolation::nearest : Interpolation::linear,
                     draw.among({Coordinates::half_pixel, Coordinates::align_corners, Coordinates::asymmetric})};
  return draw.finish(draw.apply(layer, {x}, x.grid).id);
}

QuantisedCase conversion(std::uint32_t seed) {
  Drawing draw(seed);
  const Grid grid = draw.grid(0.05F);
  Floats reals(draw.between(1, 9000));
  for (float& real : reals) {
    real = grid.scale * (draw.one_in(2) ? draw.real(-300, 300) : static_cast<float>(draw.between(-300, 300)) / 2);
    if (draw.one_in(50)) real = draw.among({unbounded, -unbounded, std::numeric_limits<float>::quiet_NaN(), 1e30F});
  }
  std::vector<NodeId> inputs{draw.input(TensorData({static_cast<int>(reals.size())}, reals))};
  draw.append(inputs, grid);
  inputs[0] = draw.graph().add(Quantise{draw.among({Ties::away, Ties::even})}, inputs);
  return draw.finish(draw.graph().add(Dequantise{}, inputs));
}

QuantisedCase arg_best(std::uint32_t seed) {
  Drawing draw(seed);
  const Operand x = draw.operand(draw.image());
  return draw.finish(draw.graph().add(TopIndices{1, draw.among({-1, -1, 1}), draw.one_in(2)}, {x.id}));
}

QuantisedCase network(std::uint32_t seed) {
  Drawing draw(seed);
  Graph& graph = draw.graph();
  Operand x = draw.operand({1, draw.between(2, 9), draw.between(2, 9), draw.between(1, 20)});
  for (int step = draw.between(2, 7); step > 0; --step) {
    const Operand before = x;
    switch (draw.between(0, 7)) {
      case 0: x = draw.conv(draw.pad(x)); break;
      case 1: x = draw.activation(draw.depthwise(x)); break;
      case 2: x = draw.pool(x); break;
      case 3: x = draw.arithmetic(before, draw.activation(x)); break;
      case 4: x = draw.arithmetic(x, draw.operand(draw.one_in(2) ? Shape{1} : draw.shape(x), true)); break;
      case 5:
        x.id = graph.add(Concat{draw.between(1, 3)}, {x.id, draw.apply(Elementwise{Op::tanh}, {x}, x.grid).id});
        break;
      case 6: x.id = graph.add(Transpose{{0, 3, 1, 2}}, {x.id}); break;
      default: x = draw.activation(draw.activation(x));
    }
  }
  return draw.finish(x.id);
}

/// `other` is any earlier tensor.
Operand add_any_layer(Drawing& draw, Operand x, const Operand& other) {
  Graph& graph = draw.graph();
  const auto moved = [&](const Layer& layer, const Operand& from) {
    return Operand{graph.add(layer, {from.id}), from.grid};
  };
  const Transpose to_first{{0, 3, 1, 2}};
  switch (draw.between(0, 13)) {
    case 0: return draw.conv(draw.one_in(2) ? x : draw.pad(x));
    case 1: return draw.one_in(2) ? draw.conv3x3(x) : draw.transposed(x);
    case 2: return draw.activation(draw.depthwise(x));
    case 3: return draw.pool(x);
    case 4: return draw.arithmetic(x, draw.shape(other) == draw.shape(x) ? other : draw.activation(x));
    case 5: return draw.arithmetic(x, draw.operand({draw.among({1, draw.shape(x)[3]})}, !draw.one_in(3)));
    case 6:
      x.id = graph.add(Concat{draw.between(0, 3)}, {x.id, draw.apply(Elementwise{Op::abs}, {x}, x.grid).id});
      break;
    case 7: return moved(to_first, x);
    case 8: return moved(Transpose{{0, 2, 3, 1}}, add_any_layer(draw, moved(to_first, x), other));
    case 9: return draw.apply(Softmax{draw.between(1, 3)}, {x}, {1.F / 256, -128});
    case 10: return draw.apply(Reduce{Reduction::mean, draw.among<Axes>({{1, 2}, {2, 3}, {-1}}), true}, {x}, x.grid);
    case 11: {
      std::vector<NodeId> inputs{x.id};
      draw.append(inputs, x.grid);
      inputs = {graph.add(Dequantise{}, inputs)};
      x.grid = draw.grid(x.grid.scale);
      draw.append(inputs, x.grid);
      x.id = graph.add(Quantise{draw.among({Ties::away, Ties::even})}, inputs);
      break;
    }
    default: return draw.activation(x);
  }
  return x;
}

constexpr QuantisedFamily drawings[] = {{"conv2d", on_image<&Drawing::conv>},
                                        {"conv2d 3x3", on_image<&Drawing::conv3x3>},
                                        {"depthwise", on_image<&Drawing::depthwise>},
                                        {"depthwise 3x3", depthwise3x3},
                                        {"transposed_conv2d", on_image<&Drawing::transposed>},
                                        {"dense", quantised_dense},
                                        {"matmul", quantised_matmul},
                                        {"arithmetic", arithmetic},
                                        {"pool", on_image<&Drawing::pool>},
                                        {"reduce", reduce},
                                        {"softmax", softmax},
                                        {"activation", on_image<&Drawing::activation>},
                                        {"resize", resize},
                                        {"pad", on_image<&Drawing::pad>},
                                        {"conversion", conversion},
                                        {"arg_best", arg_best},
                                        {"network", network}};

}  // namespace

std::span<const QuantisedFamily> quantised_families() { return drawings; }

QuantisedCase random_quantised_graph(std::uint32_t seed) {
  Drawing draw(seed);
  std::vector<Operand> all{
      draw.operand({draw.between(1, 2), draw.between(1, 8), draw.between(1, 8), draw.between(1, 20)})};
  const auto any = [&] { return all[draw.between(0, static_cast<int>(all.size()) - 1)]; };
  for (int layers = draw.between(2, 9); layers > 0; --layers) {
    const Operand x = draw.one_in(4) ? any() : all.back();
    const Operand added = add_any_layer(draw, x, any());
    if (draw.shape(added).size() <= 4000) all.push_back(added);
  }
  while (draw.one_in(2)) draw.graph().add_output(any().id);
  return draw.finish(all.back().id);
}

std::size_t differing_bytes(const Tensors& actual, const Tensors& expected) {
  std::size_t count = 0;
  for (std::size_t i = 0; i < expected.size(); ++i) {
    const std::span<const std::byte> wanted = expected[i].bytes();
    const bool is_alike = actual.at(i).info() == expected[i].info();
    for (std::size_t at = 0; at < wanted.size(); ++at) count += is_alike && actual[i].bytes()[at] == wanted[at] ? 0 : 1;
  }
  return count;
}

}  // namespace testing
