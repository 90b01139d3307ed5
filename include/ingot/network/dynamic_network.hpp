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
    std::vector<PrepareKernel> by_node;
    for (const Node& node : plan->graph.nodes) {
      by_node.push_back(node.backend >= 0 ? BackendList::dynamic_kernel(node.backend) : &Reference::prepare);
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

  /// The buffer that runs read an input from, of any element type. `key` is its index or its name.
  OutputRef input_ref(const auto& key) {
    const int index = port_index(Storage::input, key);
    return {info_of(Storage::input, index), port(Storage::input, index)};
  }
  /// The buffer that runs write an output to.
  TensorRef output_ref(const auto& key) const {
    const int index = port_index(Storage::output, key);
    return {info_of(Storage::output, index), port(Storage::output, index)};
  }

  /// A view of an input, whose elements must be of type `T`.
  template <class T = float>
  DynamicView<T> input(const auto& key) {
    return view<T>(Storage::input, port_index(Storage::input, key));
  }
  /// A view of an output, whose elements must be of type `T`.
  template <class T = float>
  DynamicView<const T> output(const auto& key) const {
    return view<const T>(Storage::output, port_index(Storage::output, key));
  }

  /// The same with a constant index, as on `Network`.
  template <int Index, class T = float>
  DynamicView<T> input() {
    return input<T>(Index);
  }
  template <int Index, class T = float>
  DynamicView<const T> output() const {
    return output<T>(Index);
  }

  /// Makes runs read an input from the caller's buffer, which they never write.
  void bind_input(const auto& key, detail::Lendable auto&& buffer) {
    bind(Storage::input, port_index(Storage::input, key), std::span(buffer));
  }
  /// Makes runs write an output to the caller's buffer, which must overlap no other input or output.
  void bind_output(const auto& key, detail::Writable auto&& buffer) {
    bind(Storage::output, port_index(Storage::output, key), std::span(buffer));
  }

  /// This instance's state on the device of the back end `B`.
  template <DeviceBackend B>
  typename B::Instance& device() {
    return static_cast<typename B::Instance&>(device_at(BackendList::template index_of<B>));
  }

 private:
  const List<Port>& ports(Storage storage) const { return plan().ports(storage); }

  int port_index(Storage storage, std::integral auto index) const {
    if (std::cmp_less(index, 0) || std::cmp_greater_equal(index, ports(storage).size())) {
      detail::fail(std::string("there is no ") + name_of(storage) + " " + std::to_string(index) + "; the graph has " +
                   std::to_string(ports(storage).size()));
    }
    return static_cast<int>(index);
  }

  int port_index(Storage storage, std::string_view name) const {
    const int index = plan().graph.find(ports(storage), name);
    if (index >= 0) return index;
    std::string message =
        std::string("there is no ") + name_of(storage) + " named '" + std::string(name) + "'; the graph has";
    for (const Port& other : ports(storage)) message += " '" + std::string(plan().graph.text(other.name)) + "'";
    detail::fail(message);
  }

  template <class T>
  DynamicView<T> view(Storage storage, int index) const {
    require_type(storage, index, element_type<std::remove_const_t<T>>);
    return {static_cast<T*>(port(storage, index)), info_of(storage, index).shape};
  }
};

}  // namespace ingot
