// Finds the separable blocks that are faster as one kernel.
#pragma once

#include "ingot/backend/substitution.hpp"
#include "ingot/backends/cpu/kernels/depthwise/separable.hpp"

namespace ingot::inline INGOT_ABI::detail::cpu {

/// 1x1 conv → depthwise conv → 1x1 conv  ⇒  separable block
class SeparablePattern {
 public:
  /// `chains` are the subgraph's heads with their epilogues.
  constexpr SeparablePattern(const Machine& machine, const Subgraph& subgraph, const List<Substitution>& chains)
      : machine_(machine),
        subgraph_(subgraph),
        graph_(subgraph.graph),
        chains_(chains),
        stages_(subgraph.nodes.size(), {}) {
    for (const NodeId id : subgraph.nodes) {
      if (graph_.is<Conv2d>(id) && graph_[id].info.type == ElementType::f32 && graph_.has_constant_parameters(id))
        at(id) = {id, id};
    }
    for (int chain = 0; chain < chains.size(); ++chain) {
      if (!chains[chain].layer.is<Conv2d>()) continue;
      NodeId head = chains[chain].result;
      for (int i = chains[chain].epilogue.size() - 1; i >= 0; --i)
        head = graph_.input(head, chains[chain].epilogue[i].reversed ? 1 : 0);
      if (at(head).head < 0) continue;
      at(head) = {};
      at(chains[chain].result) = {head, chains[chain].result, chain};
    }
    for (const Stage& stage : stages_) {
      if (Stage* source = stage.head >= 0 ? source_of(stage) : nullptr) source->reader = stage.result;
    }
  }

  constexpr List<Substitution> blocks() {
    List<Substitution> found;
    for (const Stage& stage : stages_) {
      if (stage.head >= 0 && is_depthwise(stage)) match(stage, found);
    }
    return found;
  }

 private:
  /// A convolution with its epilogue.
  struct Stage {
    NodeId head = -1;
    NodeId result = -1;
    int chain = -1;
    NodeId reader = -1;  // The result of the stage that alone reads this one.
  };

  constexpr Stage& at(NodeId id) { return stages_[subgraph_.position[id]]; }
  constexpr Conv2d conv(const Stage& stage) const { return graph_.as<Conv2d>(stage.head); }
  constexpr const Shape& image(const Stage& stage) const { return subgraph_.typical->input_shape(stage.head, 0); }

  constexpr Stage* source_of(const Stage& stage) {
    const NodeId input = graph_.input(stage.head, 0);
    return subgraph_.contains(input) && subgraph_.uses[input] == 1 && at(input).head >= 0 ? &at(input) : nullptr;
  }

  constexpr bool is_depthwise(const Stage& stage) const {
    const Conv2d layer = conv(stage);
    return layer.is_depthwise(image(stage)) && layer.filters == layer.groups &&
           Sliding::takes(machine_, layer.window(image(stage)), layer.filters);
  }

  constexpr bool is_pointwise(const Stage& stage) const {
    const Conv2d layer = conv(stage);
    return layer.groups == 1 && layer.kernel == 1 && layer.stride == 1 && layer.window(image(stage)).padding() == valid;
  }

  /// Whether a stage's epilogue fits between two convolutions of a block.
  constexpr bool has_only_activation(const Stage& stage) const {
    return stage.chain < 0 ||
           (chains_[stage.chain].epilogue.size() == 1 && chains_[stage.chain].epilogue[0].operand < 0);
  }
  constexpr Elementwise activation(const Stage& stage) const {
    return stage.chain < 0 ? no_activation : chains_[stage.chain].epilogue[0].operation;
  }

  /// Going by pairs of rows needs rows that fill tiles, enough pairs for the threads, and weights that stay in cache.
  constexpr bool suits_rows(const Shape& output, std::int64_t weights) const {
    return output[1] >= 16 && output[2] >= 12 && !machine_.exceeds_cache(2 * weights * std::int64_t{sizeof(float)});
  }

  constexpr void match(const Stage& depthwise, List<Substitution>& found) {
    const Conv2d middle = conv(depthwise);
    const Shape& output = subgraph_.typical->shape(depthwise.head);
    SeparableBlock layer{
        .kernel = middle.kernel, .stride = middle.stride, .padding = middle.padding, .depthwise_bias = middle.bias};
    std::int64_t weights = 0;
    Stage* projection = depthwise.reader >= 0 ? &at(depthwise.reader) : nullptr;
    if (projection != nullptr && is_pointwise(*projection) && has_only_activation(depthwise) &&
        suits_rows(output, std::int64_t{middle.filters} * conv(*projection).filters)) {
      layer.filters = conv(*projection).filters;
      layer.projection_bias = conv(*projection).bias;
      layer.before_projection = activation(depthwise);
      weights = std::int64_t{middle.filters} * layer.filters;
    }
    const Stage* expansion = source_of(depthwise);
    if (expansion != nullptr && is_pointwise(*expansion) && has_only_activation(*expansion)) {
      const Shape& input = image(*expansion);
      SeparableBlock longer = layer;
      longer.expanded = middle.filters;
      longer.expansion_bias = conv(*expansion).bias;
      longer.after_expansion = activation(*expansion);
      const SeparableRows block = SeparableRows::plan(machine_, longer, input, {});
      if (block.is_valid() &&
          (block.by_slices || suits_rows(output, weights + std::int64_t{input[3]} * middle.filters)))
        layer = longer;
    }
    if (layer.expanded == 0 && layer.filters == 0) return;

    const Stage& last = layer.filters > 0 ? *projection : depthwise;
    Substitution fused{.result = last.result, .layer = PrivateLayer::of(layer), .name = graph_[depthwise.head].name};
    fused.inputs.push_back(graph_.input(layer.expanded > 0 ? expansion->head : depthwise.head, 0));
    if (layer.expanded > 0) append_weights(*expansion, fused);
    append_weights(depthwise, fused);
    if (layer.filters > 0) append_weights(*projection, fused);
    if (last.chain >= 0) append_epilogue(chains_[last.chain], fused);
    found.push_back(fused);
    if (layer.filters > 0) *projection = {};  // It cannot be the next block's expansion too.
  }

  constexpr void append_weights(const Stage& stage, Substitution& fused) const {
    for (int i = 1; i < graph_[stage.head].inputs.count; ++i) fused.inputs.push_back(graph_.input(stage.head, i));
  }

  static constexpr void append_epilogue(const Substitution& chain, Substitution& fused) {
    for (EpilogueStep step : chain.epilogue) {
      if (step.operand >= 0) {
        fused.inputs.push_back(chain.inputs[step.operand]);
        step.operand = fused.inputs.size() - 1;
      }
      fused.epilogue.push_back(step);
    }
  }

  const Machine& machine_;
  const Subgraph& subgraph_;
  const Graph& graph_;
  const List<Substitution>& chains_;
  List<Stage> stages_;  // By the position of the result.
};

constexpr void SeparableRows::fuse(const Machine& machine, const Subgraph& subgraph, List<Substitution>& fused) {
  for (const NodeId id : subgraph.nodes) {
    if (!subgraph.graph.is<Conv2d>(id) || subgraph.graph.as<Conv2d>(id).groups == 1) continue;
    const List<Substitution> blocks = SeparablePattern(machine, subgraph, fused).blocks();
    fused.append(blocks.begin(), blocks.size());
    return;
  }
}

}  // namespace ingot::inline INGOT_ABI::detail::cpu
