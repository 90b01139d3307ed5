#include "support/random_graphs.hpp"

#include <algorithm>
#include <vector>

#include "support/random_integers.hpp"
#include "support/random_patterns.hpp"

namespace testing {
namespace {

using namespace ingot;

/// Every tensor that it keeps has four axes, so that any layer can follow any other.
class Grower {
 public:
  explicit Grower(std::uint32_t seed) : builder_(seed) {}

  Case grow() {
    for (int inputs = builder_.between(1, 2); inputs > 0; --inputs) {
      tensors_.push_back(builder_.input({builder_.among({1, 1, 2}), builder_.between(1, 9), builder_.between(1, 9),
                                         builder_.among({1, 3, 8, 16, 19})}));
    }
    for (int layers = builder_.between(4, 24); layers > 0; --layers) {
      const NodeId added = add_layer(builder_.one_in(4) ? any() : tensors_.back());
      if (builder_.shape(added).size() <= 6000) tensors_.push_back(added);
    }
    std::vector<NodeId> outputs{tensors_.back()};
    while (builder_.one_in(2)) outputs.push_back(any());
    return builder_.finish(outputs);
  }

  Case grow_varied() {
    const int least = builder_.among({1, 1, 16});  // Some patterns are fused only on larger images.
    tensors_.push_back(builder_.input({builder_.among({1, 1, 2}), least + builder_.between(0, 8),
                                       least + builder_.between(0, 8), builder_.among({1, 3, 8, 16, 19})}));
    for (int layers = builder_.between(2, 9); layers > 0; --layers) {
      const NodeId x = builder_.one_in(4) ? any() : tensors_.back();
      const NodeId first = builder_.graph().size();
      const NodeId added = builder_.one_in(2) ? add_layer(x) : add_pattern(x);
      if (builder_.one_in(3)) keep(inner_node(first));
      keep(added);
    }
    std::vector<NodeId> outputs{tensors_.back()};
    // Whatever nothing reads would go untested.
    for (const NodeId id : tensors_) {
      const bool is_read = std::ranges::count(builder_.graph().edges, id) > 0;
      if (!is_read && id != tensors_.back()) outputs.push_back(id);
    }
    while (builder_.one_in(3)) outputs.push_back(inner_node(0));
    std::swap(outputs[0], outputs[builder_.between(0, static_cast<int>(outputs.size()) - 1)]);
    return builder_.finish(outputs);
  }

 private:
  void keep(NodeId id) {
    const Shape shape = builder_.shape(id);
    if (shape.rank == 4 && shape.size() <= 20000) tensors_.push_back(id);
  }

  /// A computed f32 node from `first` on. A second reader in the middle of a pattern is what fusions get wrong.
  NodeId inner_node(NodeId first) {
    const Graph& graph = builder_.graph();
    for (int tries = 0; tries < 8 && first < graph.size(); ++tries) {
      const NodeId id = builder_.between(first, graph.size() - 1);
      if (graph[id].info.type == ElementType::f32 && graph[id].inputs.count > 0 && !graph.is<Dequantise>(id)) return id;
    }
    return any();
  }

  NodeId add_pattern(NodeId x) {
    switch (builder_.between(0, 14)) {
      case 0:
      case 1: return patterns::add_separable_blocks(builder_, x);
      case 2: return patterns::add_wide_convs(builder_, x);
      case 3: return patterns::add_heads(builder_, x);
      case 4: return patterns::add_recurrence(builder_, x);
      case 5:
      case 6: return patterns::add_views(builder_, x);
      case 7: return builder_.one_in(2) ? patterns::add_resized_bytes(builder_, x) : patterns::add_choice(builder_, x);
      case 8: return patterns::add_indexing(builder_, x);
      case 9: {
        const std::vector<NodeId> results = patterns::add_quantised_graph(builder_);
        for (const NodeId id : results) keep(id);
        return results.back();
      }
      case 10: return add_padded_window(x);
      default: return patterns::add_other_ranks(builder_, x);
    }
  }

  /// The pads that a window can take over, and the reductions that become pools.
  NodeId add_padded_window(NodeId x) {
    const bool takes_largest = builder_.one_in(2);
    if (builder_.one_in(3))
      return builder_.add(Reduce{takes_largest ? Reduction::max : Reduction::mean, {2, 1}, true}, {x});
    const Pad pad{{0, 1, builder_.between(0, 1), 0}, {0, builder_.between(0, 1), 1, 0}};
    const Pool2d pool{.kernel = 2,
                      .stride = builder_.between(1, 2),
                      .count_padding = builder_.one_in(2),
                      .pooling = takes_largest ? Pooling::max : Pooling::average};
    return builder_.add(pool, {builder_.add(pad, {x})});
  }

  NodeId any() { return tensors_[builder_.between(0, static_cast<int>(tensors_.size()) - 1)]; }

  /// An earlier tensor of the same shape if a few tries find one, or else `x`.
  NodeId twin(NodeId x) {
    for (int tries = 0; tries < 8; ++tries) {
      const NodeId other = any();
      if (other != x && builder_.shape(other) == builder_.shape(x)) return other;
    }
    return x;
  }

  NodeId add_layer(NodeId x) {
    const Shape shape = builder_.shape(x);
    if (std::ranges::max(shape) > 256) return add_step(builder_, x);  // Some layers would square that extent.
    switch (builder_.between(0, 25)) {
      case 0: return add_conv(builder_, x);
      case 1: return add_depthwise(builder_, x);
      case 2: return add_pool(builder_, x);
      case 3:
        return builder_.one_in(2) ? add_conv(builder_, add_pad(builder_, x)) : add_pool(builder_, add_pad(builder_, x));
      case 4: return builder_.add(BatchNorm{.axis = builder_.among({-1, -1, -1, 0, 1})}, x);
      case 5: return builder_.add(Dense{builder_.among({shape[3], 5}), builder_.one_in(2)}, x);
      case 6: return add_residual_block(x);
      case 7:
      case 8: return builder_.add(Elementwise{builder_.among({Op::add, Op::maximum, Op::minimum})}, {x, twin(x)});
      case 9: return builder_.add(Concat{builder_.between(0, 3)}, {x, twin(x)});
      case 10: return add_slice(builder_, x);
      case 11: return add_transposes(x);
      case 12: return add_reshapes(x);
      case 13: return add_attention(x);
      case 14: return add_duplicate(x);
      case 15: return add_split_and_join(x);
      case 16: return builder_.add(Elementwise{Op::add}, {x, add_step(builder_, builder_.constant({shape[3]}))});
      case 17: return builder_.one_in(2) ? add_transposed_conv(builder_, x) : add_resize(builder_, x);
      case 18: return add_normalise(builder_, x);
      case 19: return add_mean(x);
      case 20:
      case 21:
      case 22: return add_channels_first(x);
      default: return add_step(builder_, x);
    }
  }

  NodeId add_residual_block(NodeId x) {
    const Conv2d conv{
        .filters = builder_.shape(x)[3], .kernel = builder_.among({1, 3}), .padding = same, .bias = builder_.one_in(2)};
    const NodeId inner = builder_.add(conv, builder_.one_in(2) ? x : builder_.add(conv, x));
    if (builder_.one_in(4)) tensors_.push_back(inner);
    return builder_.add(Elementwise{Op::add}, {builder_.add(BatchNorm{}, inner), x});
  }

  NodeId add_transposes(NodeId x) {
    const Transpose there = random_transpose(builder_, 4);
    const NodeId moved = builder_.add(there, {x});
    if (builder_.one_in(2)) return moved;
    Transpose back = there;
    for (int axis = 0; axis < 4; ++axis) back.permutation[there.permutation[axis]] = axis;
    if (builder_.one_in(3)) tensors_.push_back(moved);
    return builder_.add(back, {moved});
  }

  NodeId add_mean(NodeId x) {
    const Reduce mean{Reduction::mean, builder_.among({Axes{1, 2}, Axes{-1, -2}, Axes{1}, Axes{0, 2}}),
                      builder_.one_in(2)};
    const NodeId reduced = builder_.add(mean, {x});
    return builder_.add(Reshape{builder_.shape(reduced).with_rank(4)}, {reduced});
  }

  /// A few layers between the transposes that an importer would put round them.
  NodeId add_channels_first(NodeId x) {
    const auto to_first = [&](NodeId id) { return builder_.add(Transpose{{0, 3, 1, 2}}, {id}); };
    NodeId y = builder_.add(Elementwise{builder_.among({Op::add, Op::maximum})}, {to_first(x), to_first(twin(x))});
    for (int layers = builder_.between(0, 2); layers > 0 && builder_.shape(y).size() < 3000; --layers) {
      y = builder_.one_in(4) ? builder_.add(Softmax{builder_.between(0, 3)}, {y}) : add_layer(y);
    }
    return builder_.add(Transpose{{0, 2, 3, 1}}, {y});
  }

  NodeId add_reshapes(NodeId x) {
    const Shape shape = builder_.shape(x);
    NodeId flat =
        builder_.add(Reshape{builder_.among({Shape{-1}, Shape{shape[0], shape[1], -1}, Shape{-1, 1, shape[3]}})}, {x});
    if (builder_.one_in(2)) flat = add_step(builder_, flat);
    return builder_.add(Reshape{random_transpose(builder_, 4).permuted(builder_.shape(x))}, {flat});
  }

  NodeId add_attention(NodeId x) {
    const NodeId bounded = builder_.add(Elementwise{Op::tanh}, {x});
    const NodeId scores = builder_.add(MatMul{}, {bounded, builder_.add(Transpose{{0, 1, 3, 2}}, {bounded})});
    return builder_.add(MatMul{}, {builder_.add(Softmax{}, {scores}), twin(x)});
  }

  NodeId add_duplicate(NodeId x) {
    const Node node = builder_.graph()[x];
    if (node.inputs.count == 0) return x;
    const std::vector<NodeId> from(builder_.graph().inputs_of(x).begin(), builder_.graph().inputs_of(x).end());
    return builder_.graph().add(node.layer, from);
  }

  /// Along the first axis that is longer than 1, both the parts and their concat can be views.
  NodeId add_split_and_join(NodeId x) {
    const Shape shape = builder_.shape(x);
    const auto axis =
        static_cast<int>(std::ranges::find_if(shape, [](int extent) { return extent > 1; }) - shape.begin());
    if (axis == shape.rank) return x;
    const int cut = builder_.between(1, shape[axis] - 1);
    const auto part = [&](int begin, int size) {
      NodeId id = builder_.add(slice_along(shape, axis, begin, size), {x});
      if (!builder_.one_in(4)) id = add_step(builder_, id);
      if (builder_.one_in(3)) tensors_.push_back(id);
      return id;
    };
    return builder_.add(Concat{axis}, {part(cut, -1), part(0, cut)});
  }

  CaseBuilder builder_;
  std::vector<NodeId> tensors_;
};

}  // namespace

Case random_graph(std::uint32_t seed) { return Grower(seed).grow(); }

Case varied_graph(std::uint32_t seed) { return Grower(seed).grow_varied(); }

}  // namespace testing
