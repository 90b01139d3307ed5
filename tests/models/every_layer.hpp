// A model with every layer, each field away from its default, and names and numbers that are hard to write as C++.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <set>
#include <string>
#include <vector>

#include "cli/default_layers.hpp"
#include "ingot/formats/model.hpp"
#include "ingot/graph/composites/attention.hpp"

namespace testing {

class EveryLayer {
 public:
  /// An open one also has the layers, and each kind of formula, that only open graphs do.
  explicit EveryLayer(bool is_open = false) : EveryLayer(is_open, unlisted_layers()) {}

  ingot::Model model;

 private:
  using Limits = std::numeric_limits<float>;
  using enum ingot::ElementType;

  EveryLayer(bool is_open, const std::vector<cli::DefaultLayer>& others) {
    add_sources();
    add_windows();
    add_pointwise();
    add_movement();
    add_sequences();
    add_quantised();
    for (const auto& [layer, inputs] : others)
      model.graph.add_output(model.graph.add(layer, std::vector(inputs, input({4, 4}))));
    if (is_open) add_open();
  }

  static std::vector<cli::DefaultLayer> unlisted_layers() {
    const EveryLayer listed(true, {});
    std::set<std::size_t> kinds;
    for (const ingot::Node& node : listed.model.graph.nodes) kinds.insert(node.layer.index());
    return cli::layers_other_than(kinds);
  }

  ingot::NodeId input(const ingot::Shape& shape, ingot::ElementType type = f32) {
    return model.graph.add_input({type, shape}, next_name());
  }

  ingot::NodeId weight(const ingot::Shape& shape, ingot::ElementType type = f32) {
    const std::string name = next_name();
    ingot::TensorData values({type, shape});
    std::ranges::generate(values.bytes(), [&] { return std::byte(++count_ * 37 % (type == boolean ? 2 : 251)); });
    model.weights.set(name, values);
    return model.graph.add(ingot::Weight{values.info()}, {}, name);
  }

  ingot::NodeId add(const ingot::Layer& layer, std::initializer_list<ingot::NodeId> inputs) {
    const ingot::NodeId id = model.graph.add(layer, inputs, next_name());
    model.graph.add_output(id, next_name());
    return id;
  }

  std::string next_name() {
    using namespace std::string_literals;
    const std::string names[] = {"quote\"); } #error", "back\\slash\\", "line\nbreak\r\t", "*/ // /*", "?\?/?\?=",
                                 "zero\0byte"s,        "\xff\xfe%41",   "größe",           "class",    "\1"};
    ++count_;
    return names[count_ % std::size(names)] + std::to_string(count_) + (count_ % 3 == 0 ? "\\" : "");
  }

  void add_sources() {
    using namespace ingot;
    for (int i = 0; i <= static_cast<int>(boolean); ++i) {
      const auto type = static_cast<ElementType>(i);
      add(Cast{type}, {weight({3}, type)});
    }
    model.weights.set("__metadata__", Shape{}, std::vector{1.0F});
    model.graph.add(Weight{}, {}, "__metadata__");
    model.graph.add_input({});
    for (const double value : {0.0, -0.0, 0.1, 1e300, 123456789012345680000.0, double{Limits::quiet_NaN()}}) {
      add(Fill{{2}, value, f64}, {});
    }
    add(Fill{}, {});
    add(Iota{5, i32}, {});
    add(Iota{}, {});
  }

  void add_windows() {
    using namespace ingot;
    const NodeId image = input({1, 9, 8, 4});
    const NodeId channels = weight({4});
    add(Conv2d{6, {3, 2}, {2, 1}, {1, 2}, {1, 2, 3, 4}, 2, false}, {image, weight({6, 3, 2, 2})});
    add(Conv2d{.filters = 4, .kernel = 3, .padding = same}, {image, weight({4, 3, 3, 4}), channels});
    add(TransposedConv2d{6, {3, 2}, {2, 3}, {1, 2}, {1, 0, 0, 1}, {1, 2}, 2, false}, {image, weight({6, 3, 2, 2})});
    add(Pool2d{{3, 2}, {1, 1}, {1, 2}, {1, 0, 1, 1}, true, true, Pooling::average}, {image});
    add(Pool2d{.kernel = 2}, {image});
    add(Pool2d{.stride = 2}, {image});
    add(BatchNorm{1e-3F, 3}, {image, channels, channels, channels, channels});
    add(Dense{5, false}, {image, weight({5, 4})});
    add(MatMul{true, true}, {input({4, 3}), input({5, 4})});
    add(MatMul{}, {image, input({4, 2})});
    for (int i = 0; i <= static_cast<int>(Coordinates::crop); ++i) {
      add(Resize{{5, 6},
                 Interpolation(i % 3),
                 Coordinates(i),
                 Nearest(i % 4),
                 {0.6F, 0.1F, 0.9F},
                 {0.8F, 0.2F, 0.7F},
                 -0.5F,
                 2,
                 true,
                 i % 3 != 0},
          {image});
    }
    for (int i = 0; i <= static_cast<int>(Statistic::l2); ++i) add(Normalise{Statistic(i), {1, 2}, 1e-12F}, {image});
    for (int i = 0; i <= static_cast<int>(Reduction::product); ++i) add(Reduce{Reduction(i), {0, -1}, true}, {image});
    add(Softmax{1}, {image});
    add(Softmax{-1, true}, {image});
  }

  void add_pointwise() {
    using namespace ingot;
    const NodeId x = input({2, 3});
    const NodeId y = input({3});
    for (int i = 0; i < ingot::detail::op_count; ++i)
      is_binary(Op(i)) ? add(Elementwise{Op(i)}, {x, y}) : add(Elementwise{Op(i)}, {x});
    add(Elementwise{Op::clamp, -Limits::infinity(), Limits::max()}, {x});
    add(Elementwise{Op::clamp, -0.0F, Limits::denorm_min()}, {x});
    add(Elementwise{Op::hard_sigmoid, 1.0F / 6, 16777216}, {x});
    add(Elementwise{Op::leaky_relu, 0.1F}, {x});
    add(Elementwise{Op::elu, 1.6732632F}, {x});
    for (int i = 0; i <= static_cast<int>(Relation::greater_equal); ++i) add(Compare{Relation(i)}, {x, y});
    const NodeId bits = input({3}, u8);
    add(Bitwise{BitOp::bit_not}, {bits});
    for (int i = 1; i <= static_cast<int>(BitOp::shift_right); ++i) add(Bitwise{BitOp(i)}, {bits, bits});
    add(Select{}, {input({3}, boolean), x, y});
  }

  void add_movement() {
    using namespace ingot;
    const NodeId x = input({4, 5});
    const NodeId indices = input({4, 1}, i64);
    add(Reshape{{-1, 2}}, {x});
    add(Reshape{}, {input({1})});
    add(Transpose{{1, 0}}, {x});
    add(Broadcast{{2, 4, 5}}, {x});
    add(Concat{0}, {x, x, x});
    add(Slice{{3, 1}, {2, 2}, {-1, 2}}, {x});
    for (int i = 0; i <= static_cast<int>(PadMode::wrap); ++i) add(Pad{{1, 0}, {0, 2}, -1.5F, PadMode(i)}, {x});
    add(Gather{1, 1}, {x, indices});
    add(GatherElements{1}, {x, indices});
    add(GatherNd{1}, {x, indices});
    for (int i = 0; i <= static_cast<int>(Combine::max); ++i) {
      add(ScatterElements{1, Combine(i)}, {x, indices, input({4, 1})});
      add(ScatterNd{Combine(i)}, {x, indices, x});
    }
  }

  void add_sequences() {
    using namespace ingot;
    const NodeId boxes = input({1, 6, 4});
    add(CumulativeSum{1, true, true}, {boxes});
    add(RandomValues{{2, 3}, Distribution::normal, ~std::uint64_t{0}}, {input({2}, ElementType::u64), input({}, i32)});
    add(TopIndices{2, 1, true, true}, {boxes});
    add(NonMaxSuppression{3, 0.3F, 0.2F, true}, {boxes, input({1, 2, 6})});
    const NodeId image = input({1, 5, 5, 2});
    add(RoiAlign{{2, 3}, 0.5F, 2, false, Pooling::max}, {image, input({3, 4}), input({3}, i32)});
    add(DeformedWindows{{1, 2}, {2, 1}, {1, 2}, same, 2, 2, true}, {image, input({1, 3, 5, 8}), input({1, 3, 5, 4})});
    for (int i = 0; i <= static_cast<int>(Cell::peephole_lstm); ++i) {
      const Recurrence layer{Cell(i), true, true, {Op::hard_sigmoid, 0.2F, 0.5F}, {Op::relu}, 3, 4};
      const NodeId x = input({3, 1, 2 * layer.gates()});
      const NodeId recurrent = weight({2 * layer.gates(), 2});
      const NodeId state = input({layer.states(), 1, 2});
      const NodeId lengths = input({1}, i32);
      if (layer.has_extra()) {
        add(layer, {x, recurrent, state, weight(layer.is_lstm() ? Shape{3, 2} : Shape{2}), lengths});
      } else {
        add(layer, {x, recurrent, state, lengths});
      }
    }
  }

  void add_quantised() {
    using namespace ingot;
    const NodeId scale = weight({});
    const NodeId zero = weight({}, i8);
    const NodeId x = add(Quantise{Ties::even}, {input({1, 4, 4, 2}), scale, zero});
    add(Quantise{}, {add(Dequantise{}, {x, scale, zero}), scale, zero});
    const auto add_product = [&](const Quantised& layer, NodeId second) {
      add(layer, {x, second, scale, zero, scale, zero, scale, zero});
    };
    const NodeId filter = weight({3, 2, 2, 2}, i8);
    add_product({Conv2d{.filters = 3, .kernel = 2, .padding = same, .bias = false}, 0, 6, Rounding::fast}, filter);
    add_product({TransposedConv2d{.filters = 3, .kernel = 2, .bias = false}, -1}, filter);
    add_product({Dense{3, false}, -unbounded, 1}, weight({3, 2}, i8));
    add_product({MatMul{true}}, x);
    add_product({Elementwise{Op::subtract}}, x);
    const Quantised::Inner others[] = {Elementwise{Op::leaky_relu, 0.1F},
                                       Requantise{},
                                       Normalise{Statistic::l2},
                                       RunningProduct{{1, 2}, true},
                                       Pool2d{.kernel = 2},
                                       Pool2d{.kernel = 2, .stride = 1}.as(Pooling::average),
                                       Reduce{Reduction::mean, {1, 2}},
                                       Softmax{1, true},
                                       Resize{{3, 5}},
                                       Pad{{0, 1, 0, 0}, {0, 0, 2, 0}, 0.5F}};
    for (const Quantised::Inner& layer : others) add(Quantised{layer}, {x, scale, zero, scale, zero});
    add(DecodeBlocks{BlockType::q4_bf16, true}, {add(EncodeBlocks{4}, {weight({2, 32})})});
    add(Rotary{true}, {input({1, 3, 2, 4}), input({1, 3, 2}), input({1, 3, 2})});
    add(Rescale{i16, 1234567890, -2, 3, -4}, {x});
    add(IntegerLstm{1, 2, 3, 11, 900, 90, true, true, true},
        {input({2, 1, 3}, i8), weight({8, 3}, i8), weight({8, 1}, i8), weight({8}, i32), weight({2, 8}, i16),
         add(Fill{{18}, 0.01}, {}), input({1, 1}, i8), input({1, 2}, i16), weight({1, 2}, i8), weight({1}, i32)});
  }

  void add_open() {
    using namespace ingot;
    Graph& graph = model.graph;
    const NodeId x = input({1, up_to(9), up_to(20), 2});
    const NodeId y = input({up_to(20), 2});
    const Amount rows = graph.amount(graph.shape(x).at(1));
    const Amount columns = graph.amount(graph.shape(x).at(2));
    add(Elementwise{Op::add}, {x, y});
    add(Conv2d{.filters = 1, .kernel = 3, .stride = 2, .bias = false}, {x, weight({1, 3, 3, 2})});
    add(global_pool(Pooling::average, graph.shape(x)), {x});
    add(Resize{{Extent(rows * columns).code, 4}}, {x});
    add(ComputedResize{{{Extent(rows * 2).code, 4}}}, {x, input({2, 4})});
    add(Iota{detail::smaller(rows, columns)}, {});
    add(Extents{{detail::larger(rows, columns), 3, (columns * (std::int64_t{1} << 40)) / 7}}, {});
    add(AppendSteps{2 * columns}, {x, x, input({1}, i64)});
    graph.add_output(
        graph.add(Attention{true, 3, 0.5F, 40, f32}, {input({1, 2, 2, 4}), input({1, 2, 1, 4}), input({1, 2, 1, 4})}));
    add(DistinctRows{false}, {y});
    const NodeId places = add(TruePlaces{}, {add(Cast{boolean}, {y})});
    const Extent found = graph.open.symbol(0, 40, 7);
    graph.add(ReadExtents{{found}, 1}, {places}, next_name());

    graph.open.guard = found;
    const NodeId taken = add(Slice{{rows, 0}, {found, 2}}, {y});
    const NodeId start = graph.add(LoopStart{}, {y});
    const NodeId carried = add(Carried{{f32, {graph.open.symbol(0, max_elements), 2}}, 0, 1}, {start});
    graph.add(LoopEnd{}, {carried, add(Concat{0}, {carried, y})});
    graph.open.guard = 1;
    add(Either{found}, {taken, y});
  }

  int count_ = 0;
};

}  // namespace testing
