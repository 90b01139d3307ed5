// The immutable half of a network on an OpenCL device: its built programs and its weights.
#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "ingot/backend/device.hpp"
#include "ingot/backends/opencl/device/instance.hpp"
#include "ingot/backends/opencl/device/open.hpp"
#include "ingot/backends/opencl/lowering/block.hpp"
#include "ingot/backends/opencl/lowering/lowering.hpp"
#include "ingot/backends/opencl/lowering/storage_types.hpp"
#include "ingot/backends/opencl/tuning/selection.hpp"

namespace ingot::inline INGOT_ABI::detail::opencl {

/// A product is held back until the next step is known, as its kernel may take that in too: an 8-bit elementwise node,
/// a depthwise convolution, then a projection. Whether that pays depends on the device, so the plan cannot say.
class Program final : public DeviceProgram {
 public:
  Program(const Plan& plan, int backend, const Options& options)
      : loaded_{.plan = &plan, .backend = backend, .target = open_target(options), .queue = options.queue},
        graph_(plan.graph),
        tuning_(open_tuning_file(options, loaded_.target.name)),
        forced_(options.configuration),
        precision_(options.precision),
        types_(storage_types(plan, backend, precision_)) {
    if (forced_) {
      const std::string_view reason = malformation(Operation::convolution, *forced_);
      if (!reason.empty()) fail("the configuration " + to_string(*forced_) + " is not legal: " + std::string(reason));
    }
    loaded_.survey_nodes();
    loaded_.arena_bytes = plan.backends[backend].arena.bytes;
  }

  void add(NodeId id, Constants constants) override {
    if (!held_.empty() && join(id, constants)) return;
    release();
    held_.push_back(lower(id, constants));
    if (std::optional<Product> product = product_of(graph_, held_[0], precision_))
      products_.push_back(std::move(*product));
  }

  void seal() override { release(); }

  std::unique_ptr<DeviceInstance> instantiate() const override { return std::make_unique<Instance>(loaded_); }

 private:
  /// The inputs of the held nodes are numbered as one list.
  LoweredNode lower(NodeId id, Constants constants) const {
    int index = 0;
    for (const LoweredNode& earlier : held_) index += static_cast<int>(earlier.inputs.size());
    LoweredNode node{id, {constants.begin(), constants.end()}, {.type = types_[id]}, {}};
    for (const NodeId input : graph_.inputs_of(id)) {
      node.inputs.push_back({Argument::Kind::input, index++, types_[input], constants[node.inputs.size()]});
    }
    return node;
  }

  /// Makes a node part of the held product's kernel, if it can be.
  bool join(NodeId id, Constants constants) {
    constexpr int most_inputs = 60;  // Each may take 16 of the 1,024 bytes that OpenCL allows a kernel's arguments.
    const NodeId last = held_.back().id;
    if (products_.empty() || !loaded_.only_feeds(last, id)) return false;
    const LoweredNode node = lower(id, constants);
    if (node.inputs.back().index >= most_inputs) return false;
    const int side = graph_.input(id, 0) == last ? 0 : 1;
    if (is_integer_step(graph_, id) && graph_.shape(id) == graph_.shape(last)) {
      append_integer_steps(products_.back().chain, graph_, node, side);
    } else if (side != 0 || !join_product(node)) {
      return false;
    }
    held_.push_back(node);
    return true;
  }

  bool join_product(const LoweredNode& node) {
    std::optional<Product> next = product_of(graph_, node, precision_);
    if (!next || products_.size() == 3) return false;
    Problem& first = products_[0].problem;
    const Problem pair = first.patched ? first : with_depthwise(first, next->problem);
    const std::optional<Choice> choice = first.patched ? choose_block(pair, next->problem) : choose_patched(pair);
    if (!choice) return false;
    first = pair;
    joint_choice_ = *choice;
    products_.push_back(std::move(*next));
    return true;
  }

  LaunchPlan held_launches(const std::optional<Choice>& choice, const Limits& limits) const {
    if (!choice) return untuned_launches(graph_, held_[0], limits);
    if (products_.size() < 3) return product_launches(products_, choice->configuration, limits);
    const int items = choice->configuration.work_group_size();
    return block_launches(products_, *block_layout(products_[0].problem, products_[2].problem, items, limits), items);
  }

  /// Where a built kernel cannot run its work group, chooses again as for a device that has only smaller ones.
  LaunchPlan fitting_launches(std::optional<Choice>& choice) {
    for (Limits limits = loaded_.target.limits;;) {
      if (!products_.empty()) choice = products_.size() > 1 ? joint_choice_ : choose(products_[0].problem, limits);
      LaunchPlan plan = held_launches(choice, limits);
      const auto misfit = std::ranges::find_if(
          plan.launches, [&](const Launch& launch) { return loaded_.target.largest_group(launch) < launch.items; });
      if (misfit == plan.launches.end()) return plan;
      limits.work_group_size = loaded_.target.largest_group(*misfit);
      if (limits.work_group_size < 1 || products_.size() > 1) {
        fail(loaded_.target.name + " cannot run the kernel " + misfit->kernel + " in work groups of " +
             std::to_string(misfit->items));
      }
    }
  }

  /// Builds the held nodes' kernels, which run as the last of them.
  void release() {
    if (held_.empty()) return;
    const NodeId id = held_.back().id;
    Target& target = loaded_.target;
    LoadedNode& node = loaded_.nodes[id];
    LaunchPlan plan = fitting_launches(node.choice);
    for (const LoweredNode& held : held_) {
      for (const NodeId input : graph_.inputs_of(held.id)) node.inputs.push_back(input);
    }
    loaded_.scratch_floats = std::max(loaded_.scratch_floats, plan.scratch_floats);
    for (Launch& launch : plan.launches) {
      for (const Argument& argument : launch.arguments) {
        if (argument.kind == Argument::Kind::input) upload(node.inputs[argument.index], argument.contents);
        node.sets_status = node.sets_status || argument.kind == Argument::Kind::status;
      }
      node.launches.push_back(target.load(std::move(launch)));
    }
    // The plan took the earlier nodes' inputs to be dead by now, and may have put the output on them.
    const auto is_overwritten = [&](NodeId input) {
      const auto is_input = [input](const LoweredNode& held) { return held.id == input; };
      return std::ranges::none_of(held_, is_input) && loaded_.overlap(input, id);
    };
    if (held_.size() > 1 && std::ranges::any_of(node.inputs, is_overwritten)) loaded_.set_apart(id);
    held_.clear();
    products_.clear();
  }

  bool is_forced(const Problem& problem, const Limits& limits) const {
    return forced_ && illegality(problem, *forced_, limits).empty();
  }

  Choice choose(const Problem& problem, const Limits& limits) const {
    if (is_forced(problem, limits)) return {*forced_, Origin::options};
    return choose_configuration(problem, loaded_.target.name, loaded_.target.identity, limits, tuning_);
  }

  /// Nothing if the two convolutions are better left apart.
  std::optional<Choice> choose_patched(const Problem& problem) const {
    if (!problem.patched) return std::nullopt;
    if (is_forced(problem, loaded_.target.limits)) return Choice{*forced_, Origin::options};
    if (forced_) return std::nullopt;
    return choose_patched_configuration(problem, loaded_.target.identity, loaded_.target.limits);
  }

  /// Nothing if the projection is better left to a kernel of its own.
  std::optional<Choice> choose_block(const Problem& pair, const Problem& projection) const {
    const Target& target = loaded_.target;
    if (!forced_) return choose_block_configuration(pair, projection, target.identity, target.limits);
    if (!forced_->fuse_projection || !block_layout(pair, projection, forced_->work_group_size(), target.limits))
      return std::nullopt;
    return Choice{*forced_, Origin::options};
  }

  /// Puts a constant that a kernel reads as it is on the device, once.
  void upload(NodeId id, const TensorData& values) {
    cl::Buffer& buffer = loaded_.nodes[id].constant;
    if (!values || buffer() != nullptr) return;
    buffer = loaded_.target.allocate(values.bytes().size(), "weights", values.bytes().data());
  }

  LoadedPlan loaded_;
  const Graph& graph_;
  TuningFile tuning_;
  std::optional<Configuration> forced_;
  Precision precision_;
  std::vector<ElementType> types_;  // By node.
  std::vector<LoweredNode> held_;
  std::vector<Product> products_;  // Those among the held nodes.
  Choice joint_choice_;            // Theirs, if there are several.
};

}  // namespace ingot::inline INGOT_ABI::detail::opencl
