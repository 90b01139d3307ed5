// The immutable half of a network on an OpenCL device: its built programs and its weights.
#pragma once

#include <algorithm>
#include <cstddef>
#include <deque>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "ingot/backend/device.hpp"
#include "ingot/backends/opencl/device/instance.hpp"
#include "ingot/backends/opencl/device/merged_runs.hpp"
#include "ingot/backends/opencl/device/open.hpp"
#include "ingot/backends/opencl/lowering/block.hpp"
#include "ingot/backends/opencl/lowering/lowering.hpp"
#include "ingot/backends/opencl/lowering/storage_types.hpp"
#include "ingot/backends/opencl/tuning/selection.hpp"

namespace ingot::inline INGOT_ABI::detail::opencl {

/// A product is held back until the next step is known, as its kernel may take that in too: a depthwise convolution,
/// then a projection. Whether that pays depends on the device, so the plan cannot say.
class Program final : public DeviceProgram {
 public:
  Program(const Plan& plan, int backend, const Options& options)
      : loaded_{.plan = &plan, .backend = backend, .target = open_target(options), .queue = options.queue},
        graph_(plan.graph),
        tuning_(open_tuning_file(options, loaded_.target.name)),
        forced_(options.configuration),
        precision_(options.precision),
        types_(storage_types(plan, backend, precision_)),
        builder_(options.builder) {
    loaded_.target.programs.on_build = options.on_build;
    if (forced_) {
      const std::string_view reason = malformation(Operation::convolution, *forced_);
      if (!reason.empty()) fail("the configuration " + to_string(*forced_) + " is not legal: " + std::string(reason));
    }
    loaded_.copy_formulas();
    loaded_.survey_nodes();
    loaded_.arena_bytes = plan.backends[backend].arena.bytes;
  }

  void add(NodeId id, Constants constants) override {
    if (!held_.nodes.empty() && join(id, constants)) return;
    release();
    held_.nodes.push_back(lower(id, constants));
    if (std::optional<Product> product = product_of(graph_, held_.nodes[0], precision_))
      held_.products.push_back(std::move(*product));
  }

  void seal() override {
    release();
    load_waiting();
    // A CPU gains nothing by it, but stands in for a GPU as it does for the tensor cores.
    const Limits& limits = loaded_.target.limits;
    if (limits.tensor_cores || (limits.is_cpu && forced_ && forced_->tensor_cores)) merge_runs(loaded_);
    for (LoadedNode& node : loaded_.nodes) {
      for (LoadedLaunch& loaded : node.launches) {
        if (loaded.launch.phase) loaded.launch.phase.emplace();  // Its source is no longer needed.
      }
    }
    loaded_.target.programs.on_build = {};
  }

  std::unique_ptr<DeviceInstance> instantiate() const override { return std::make_unique<Instance>(loaded_); }

 private:
  /// Nodes that run as one step.
  struct Group {
    std::vector<LoweredNode> nodes;
    std::vector<Product> products;  // Those among the nodes.
    std::optional<Choice> choice;
    LaunchPlan plan;
  };

  /// The inputs of the held nodes are numbered as one list.
  LoweredNode lower(NodeId id, Constants constants) {
    const List<Node>& nodes = loaded_.plan->is_open() ? loaded_.plan->open_nodes : graph_.nodes;
    const auto shape_of = [&](NodeId which) { return OpenShape(nodes[which].info.shape, &loaded_.formulas); };
    int index = 0;
    for (const LoweredNode& earlier : held_.nodes) index += static_cast<int>(earlier.inputs.size());
    LoweredNode node{.id = id,
                     .constants = {constants.begin(), constants.end()},
                     .result = {.type = types_[id]},
                     .layer = nodes[id].layer,
                     .shape = shape_of(id),
                     .formulas = &loaded_.formulas};
    for (const NodeId input : graph_.inputs_of(id)) {
      node.inputs.push_back({Argument::Kind::input, index++, types_[input], constants[node.inputs.size()]});
      node.shapes.push_back(shape_of(input));
    }
    return node;
  }

  /// Makes a node part of the held product's kernel, if it can be.
  bool join(NodeId id, Constants constants) {
    constexpr int most_inputs = 60;  // Each may take 16 of the 1,024 bytes that OpenCL allows a kernel's arguments.
    const NodeId last = held_.nodes.back().id;
    if (held_.products.empty() || graph_[last].varies || graph_[id].varies || !loaded_.only_feeds(last, id))
      return false;
    const LoweredNode node = lower(id, constants);
    if (node.inputs.back().index >= most_inputs) return false;
    if (graph_.input(id, 0) != last || !join_product(node)) return false;
    held_.nodes.push_back(node);
    return true;
  }

  bool join_product(const LoweredNode& node) {
    std::optional<Product> next = product_of(graph_, node, precision_);
    if (!next || held_.products.size() == 3) return false;
    Problem& first = held_.products[0].problem;
    const Problem pair = first.patched ? first : with_depthwise(first, next->problem);
    const std::optional<Choice> choice = first.patched ? choose_block(pair, next->problem) : choose_patched(pair);
    if (!choice) return false;
    first = pair;
    held_.choice = choice;
    held_.products.push_back(std::move(*next));
    return true;
  }

  /// Chooses a group's configuration, and makes its launches.
  void plan_launches(Group& group, const Limits& limits) const {
    const std::vector<Product>& products = group.products;
    if (products.empty()) {
      const bool tensor_cores = precision_ == Precision::f16 && (forced_ ? forced_->tensor_cores : limits.tensor_cores);
      group.plan = untuned_launches(graph_, group.nodes[0], tensor_cores, limits);
      return;
    }
    if (products.size() == 1) group.choice = choose(products[0].problem, limits);
    const Configuration& configuration = group.choice->configuration;
    const int items = configuration.work_group_size();
    group.plan =
        products.size() < 3
            ? product_launches(products, configuration, limits)
            : block_launches(products, *block_layout(products[0].problem, products[2].problem, items, limits), items);
  }

  /// Where a built kernel cannot run its work group, chooses again as for a device that has only smaller ones.
  void fit_launches(Group& group) {
    for (Limits limits = loaded_.target.limits;; plan_launches(group, limits)) {
      const auto misfit = std::ranges::find_if(group.plan.launches, [&](const Launch& launch) {
        return loaded_.target.largest_group(launch) < launch.items;
      });
      if (misfit == group.plan.launches.end()) return;
      limits.work_group_size = loaded_.target.largest_group(*misfit);
      if (limits.work_group_size < 1 || group.products.size() > 1) {
        fail(loaded_.target.name + " cannot run the kernel " + misfit->kernel + " in work groups of " +
             std::to_string(misfit->items));
      }
    }
  }

  /// Closes the held group. With builders it waits for others, as long as their weights take little of the host's
  /// memory.
  void release() {
    constexpr std::size_t most_waiting_bytes = std::size_t{256} << 20;
    if (held_.nodes.empty()) return;
    plan_launches(held_, loaded_.target.limits);
    run_.follow(attends(graph_, held_.nodes[0].id), held_.plan, loaded_.target.limits);
    for (const Launch& launch : held_.plan.launches) {
      for (const Argument& argument : launch.arguments)
        waiting_bytes_ += argument.contents ? argument.contents.bytes().size() : 0;
    }
    waiting_.push_back(std::exchange(held_, {}));
    if (builder_.empty() || waiting_bytes_ > most_waiting_bytes) load_waiting();
  }

  void load_waiting() {
    constexpr int most_builders = 8;  // Each takes some hundred MB of a GPU's memory.
    if (!builder_.empty()) {
      std::set<Source> sources;
      for (const Group& group : waiting_) {
        for (const Launch& launch : group.plan.launches) sources.insert(loaded_.target.source_of(launch));
      }
      const int other_cores = static_cast<int>(std::thread::hardware_concurrency()) - 1;
      loaded_.target.programs.build_together(sources, builder_, std::min(most_builders, other_cores));
    }
    for (; !waiting_.empty(); waiting_.pop_front()) load(waiting_.front());
    waiting_bytes_ = 0;
  }

  /// Builds a group's kernels, which run as the last of its nodes.
  void load(Group& group) {
    const NodeId id = group.nodes.back().id;
    LoadedNode& node = loaded_.nodes[id];
    fit_launches(group);
    node.choice = group.choice;
    for (const LoweredNode& member : group.nodes) {
      for (const NodeId input : graph_.inputs_of(member.id)) node.inputs.push_back(input);
    }
    node.scratch_floats = group.plan.scratch_floats;
    for (Launch& launch : group.plan.launches) {
      for (const Argument& argument : launch.arguments) {
        if (argument.kind == Argument::Kind::input) upload(node.inputs[argument.index], argument.contents);
        node.sets_status = node.sets_status || argument.kind == Argument::Kind::status;
      }
      node.launches.push_back(loaded_.target.load(std::move(launch)));
      if (node.launches.back().launch.shares_constants) node.launches.back().constants = node.launches[0].constants;
    }
    loaded_.find_formulas(node);
    // The plan took the earlier nodes' inputs to be dead by now, and may have put the output on them.
    const auto is_overwritten = [&](NodeId input) {
      const auto is_input = [input](const LoweredNode& member) { return member.id == input; };
      return std::ranges::none_of(group.nodes, is_input) && loaded_.overlap(input, id);
    };
    if (group.nodes.size() > 1 && std::ranges::any_of(node.inputs, is_overwritten)) loaded_.set_apart(id);
  }

  bool is_forced(const Problem& problem, const Limits& limits) const {
    return forced_ && illegality(problem, *forced_, limits).empty();
  }

  Choice choose(const Problem& problem, const Limits& limits) const {
    if (is_forced(problem, limits)) return {*forced_, Origin::options};
    const Choice own = choose_configuration(problem, loaded_.target.name, loaded_.target.identity, limits, tuning_);
    if (run_.phases == 0 || own.origin == Origin::tuning_file || !limits.tensor_cores) return own;
    return choose_phase_configuration(problem, run_.items, loaded_.target.identity, limits).value_or(own);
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
  std::vector<std::string> builder_;
  Group held_;
  GrowingRun run_;
  std::deque<Group> waiting_;  // For their programs.
  std::size_t waiting_bytes_ = 0;
};

}  // namespace ingot::inline INGOT_ABI::detail::opencl
