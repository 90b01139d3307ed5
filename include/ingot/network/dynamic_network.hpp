// A network whose graph is only known at run time.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "ingot/network/backend_list.hpp"
#include "ingot/network/instance.hpp"
#include "ingot/optimizer/pipeline.hpp"
#include "ingot/tensor/view.hpp"
#include "ingot/tensor/weights.hpp"

namespace ingot {

/// `Network`'s passes and kernels, run on a `Graph` value with run-time extents.
template <Backend... Backends>
class DynamicNetwork : public detail::Instance {
  static_assert(sizeof...(Backends) > 0, "name at least one back end, such as Cpu<>");
  using BackendList = detail::WithReference<Backends...>;

 public:
  /// The plan with its folded and packed weights. It is immutable, and copies share it.
  class Packed {
   public:
    const Plan& plan() const { return *program_->plan; }

   private:
    friend DynamicNetwork;
    explicit Packed(std::shared_ptr<const detail::Program> program) : program_(std::move(program)) {}
    std::shared_ptr<const detail::Program> program_;
  };

  /// Runs the optimizer alone, which needs no weights and no device.
  static Plan make_plan(Graph graph, const PlanOptions& options = {}) {
    return detail::make_plan(std::move(graph), BackendList::tables, options);
  }

  /// Plans the graph, and folds and packs the weights. Each of `options` is a `PlanOptions` or a back end's `Options`.
  static Packed prepare(Graph graph, const Weights& weights, const auto&... options) {
    const auto plan =
        std::make_shared<const Plan>(make_plan(std::move(graph), detail::options_among<PlanOptions>(options...)));
    std::vector<detail::PrepareKernel> by_node;
    for (const Node& node : plan->graph.nodes) {
      by_node.push_back(node.backend >= 0 ? BackendList::dynamic_kernel(node.backend) : nullptr);
    }
    return Packed(BackendList::load(plan, weights, by_node, options...));
  }

  explicit DynamicNetwork(const Packed& packed, const InstanceOptions& options = {})
      : Instance(packed.program_, options) {}
  explicit DynamicNetwork(Graph graph, const Weights& weights = {}, const InstanceOptions& options = {})
      : DynamicNetwork(prepare(std::move(graph), weights), options) {}

  const Plan& plan() const { return loaded_plan(); }
  int input_count() const { return plan().graph.inputs.size(); }
  int output_count() const { return plan().graph.outputs.size(); }

  /// A view of the buffer that runs read an input from. `key` is its index or its name.
  DynamicView<float> input(const auto& key) { return view<float>(Storage::input, key); }
  /// A view of the buffer that runs write an output to.
  DynamicView<const float> output(const auto& key) const { return view<const float>(Storage::output, key); }

  /// The same with a constant index, as on `Network`.
  template <int Index>
  DynamicView<float> input() {
    return input(Index);
  }
  template <int Index>
  DynamicView<const float> output() const {
    return output(Index);
  }

  /// Makes runs read an input from the caller's buffer, which they never write.
  void bind_input(const auto& key, std::span<const float> buffer) {
    bind(Storage::input, port_index(Storage::input, key), buffer.data(), buffer.size());
  }
  /// Makes runs write an output to the caller's buffer, which must overlap no other input or output.
  void bind_output(const auto& key, std::span<float> buffer) {
    bind(Storage::output, port_index(Storage::output, key), buffer.data(), buffer.size());
  }

  /// This instance's state on the device of the back end `B`.
  template <DeviceBackend B>
  typename B::Instance& device() {
    return static_cast<typename B::Instance&>(device_at(BackendList::template index_of<B>));
  }

 private:
  const List<Port>& ports(Storage storage) const {
    return storage == Storage::input ? plan().graph.inputs : plan().graph.outputs;
  }
  static std::string noun(Storage storage) { return storage == Storage::input ? "input" : "output"; }

  int port_index(Storage storage, std::integral auto index) const {
    if (std::cmp_less(index, 0) || std::cmp_greater_equal(index, ports(storage).size())) {
      detail::fail("there is no " + noun(storage) + " " + std::to_string(index) + "; the graph has " +
                   std::to_string(ports(storage).size()));
    }
    return static_cast<int>(index);
  }

  int port_index(Storage storage, std::string_view name) const {
    const int index = plan().graph.find(ports(storage), name);
    if (index >= 0) return index;
    std::string message = "there is no " + noun(storage) + " named '" + std::string(name) + "'; the graph has";
    for (const Port& other : ports(storage)) message += " '" + std::string(plan().graph.text(other.name)) + "'";
    detail::fail(message);
  }

  template <class T>
  DynamicView<T> view(Storage storage, const auto& key) const {
    const int index = port_index(storage, key);
    return {static_cast<T*>(port(storage, index)), plan().graph.shape(ports(storage)[index].node)};
  }
};

}  // namespace ingot
