// A network whose graph is only known at run time.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "ingot/network/backend_list.hpp"
#include "ingot/network/instance.hpp"
#include "ingot/network/open/staged_run.hpp"
#include "ingot/optimizer/pipeline.hpp"
#include "ingot/tensor/view.hpp"
#include "ingot/tensor/weights.hpp"

namespace ingot::inline INGOT_ABI {
namespace detail {

template <class Net, class Run = StagedRun<>>
INGOT_HIDDEN inline constexpr OpenSupport any_open_support = [] {
  OpenSupport support{&Run::make};
  support.fallbacks.fill(&reference::run_any<>);
  return support;
}();

}  // namespace detail

/// `Network`'s passes and kernels, run on a `Graph` value with run-time extents.
template <Backend... Backends>
class DynamicNetwork : public detail::Instance {
  static_assert(sizeof...(Backends) > 0, "name at least one back end, such as Cpu<>");
  using BackendList = detail::WithReference<Backends...>;

 public:
  /// The plan with its folded and packed weights. It is immutable, and copies share it.
  class Packed {
   public:
    /// The plan that all instances share.
    const Plan& plan() const { return *program_->plan; }

   private:
    friend DynamicNetwork;
    Packed(std::shared_ptr<const detail::Program> program, WeightCache cache)
        : program_(std::move(program)), cache_(std::move(cache)) {}
    std::shared_ptr<const detail::Program> program_;
    WeightCache cache_;
  };

  /// Runs the optimizer alone, which needs no weights and no device.
  static Plan make_plan(Graph graph, const PlanOptions& options = {}) {
    return detail::make_plan(std::move(graph), BackendList::tables, options);
  }

  /// Plans the graph, and folds and packs the weights. Each of `options` is a `PlanOptions`, a `WeightCache` or a back
  /// end's `Options`. Weights that are moved in are freed one by one as they are packed.
  static Packed prepare(Graph graph, Weights weights, const auto&... options) {
    return *load(std::move(graph), weights, options...);
  }

  /// As the constructors, but gives an error in place of throwing it, also where there are no exceptions.
  static Result<DynamicNetwork> create(const Packed& packed, const InstanceOptions& options = {}) {
    const std::string why = detail::InstanceMemory::refusal(packed.plan(), options.arena);
    if (!why.empty()) return Error(why);
    return detail::without_throwing([&] { return Result(DynamicNetwork(packed, options)); });
  }
  static Result<DynamicNetwork> create(Graph graph, Weights weights = {}, const InstanceOptions& options = {}) {
    auto loaded = detail::without_throwing([&] { return load(std::move(graph), weights); });
    if (!loaded) return loaded.failure();
    return create(*loaded, options);
  }

  explicit DynamicNetwork(const Packed& packed, const InstanceOptions& options = {})
      : Instance(packed.program_, options), cache_(packed.cache_), options_(options) {}
  explicit DynamicNetwork(Graph graph, Weights weights = {}, const InstanceOptions& options = {})
      : DynamicNetwork(prepare(std::move(graph), std::move(weights)), options) {}

  /// Becomes a network for `graph`, usually the same model at another shape, and shares the weights that it
  /// holds already. It keeps its arena and executor; its views, bindings and states end. After an `Error` nothing has
  /// changed.
  void replan(Graph graph, Weights weights, const auto&... options) {
    DynamicNetwork next(prepare(std::move(graph), std::move(weights), cache_, options...), options_);
    wait();
    std::swap(*this, next);
  }

  /// This instance's plan and weights, from which to make more.
  Packed packed() const { return Packed(program(), cache_); }

  /// With the present extents.
  const Plan& plan() const { return loaded_plan(); }
  /// How many inputs there are, without the states.
  int input_count() const { return plan().graph.input_count(); }
  /// How many outputs there are, without the states.
  int output_count() const { return plan().graph.output_count(); }

  /// Sets the extents that an input has from the next run on. Its views end, and it keeps no values. Throws `Error`,
  /// and changes nothing, if they are outside its bounds. Whether the inputs fit each other shows in `run` or `resize`.
  void resize_input(const auto& key, const Shape& shape) { set_input_shape(port_index(Storage::input, key), shape); }
  template <int Index>
  void resize_input(const Shape& shape) {
    resize_input(Index, shape);
  }

  /// The buffer that runs read an input from, of any element type. `key` is its index or its name.
  OutputRef input_ref(const auto& key) {
    const int index = port_index(Storage::input, key);
    return {info_of(Storage::input, index), viewed_port(Storage::input, index)};
  }
  /// The buffer that runs write an output to.
  TensorRef output_ref(const auto& key) const {
    const int index = port_index(Storage::output, key);
    return {info_of(Storage::output, index), viewed_port(Storage::output, index)};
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

  /// A view of the state of this name, which may be written between runs.
  template <class T = float>
  DynamicView<T> state(std::string_view name) {
    const Graph& graph = plan().graph;
    const int index = graph.find(graph.inputs, name, PortRole::state);
    if (index < 0) graph.reject_name(graph.inputs, "state", name, PortRole::state);
    return view<T>(Storage::input, index);
  }

  /// Makes runs read an input from the caller's buffer, which they write only where it is an output too.
  void bind_input(const auto& key, detail::Lendable auto&& buffer) {
    bind(Storage::input, port_index(Storage::input, key), std::span(buffer));
  }
  /// The same for a buffer whose rows lie apart. Each run then starts by copying them.
  void bind_input(const auto& key, detail::Lendable auto&& buffer, RowStride stride) {
    bind(Storage::input, port_index(Storage::input, key), std::span(buffer), &stride);
  }
  /// Makes runs write an output to the caller's buffer, which may overlap inputs but no other output.
  void bind_output(const auto& key, detail::Writable auto&& buffer) {
    bind(Storage::output, port_index(Storage::output, key), std::span(buffer));
  }

  /// This instance's state on the device of the back end `B`.
  template <DeviceBackend B>
  typename B::Instance& device() {
    return static_cast<typename B::Instance&>(device_at(BackendList::template index_of<B>));
  }

 private:
  static Result<Packed> load(Graph graph, Weights& weights, const auto&... options) {
    if (const Name reason = detail::graph_refusal(graph); reason.size() > 0) return Error(reason.str());
    const auto plan =
        std::make_shared<const Plan>(make_plan(std::move(graph), detail::options_among<PlanOptions>(options...)));
    if (const char* reason = detail::memory_refusal(*plan)) return Error(reason);
    const auto by_node = detail::dynamic_kernels(plan->graph, BackendList::prepare_functions());
    const auto cache = detail::options_among<WeightCache>(options...);
    auto loaded =
        BackendList::load(plan, weights, by_node, &detail::any_open_support<BackendList>, nullptr, options..., cache);
    if (!loaded) return loaded.failure();
    return Packed(*loaded, cache);
  }

  int port_index(Storage storage, std::integral auto index) const {
    const int count = storage == Storage::input ? input_count() : output_count();
    if (std::cmp_less(index, 0) || std::cmp_greater_equal(index, count)) {
      detail::fail(std::string("there is no ") + name_of(storage) + " " + detail::decimal(index) + "; the graph has " +
                   detail::decimal(count));
    }
    return static_cast<int>(index);
  }

  int port_index(Storage storage, std::string_view name) const {
    const int index = plan().graph.find(plan().ports(storage), name);
    if (index < 0) plan().graph.reject_name(plan().ports(storage), name_of(storage), name);
    return index;
  }

  template <class T>
  DynamicView<T> view(Storage storage, int index) const {
    require_type(storage, index, element_type<std::remove_const_t<T>>);
    return {static_cast<T*>(viewed_port(storage, index)), info_of(storage, index).shape};
  }

  WeightCache cache_;
  InstanceOptions options_;
};

}  // namespace ingot::inline INGOT_ABI
