// A network that the compiler plans, with kernels instantiated for exactly its layers.
#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <utility>

#include "ingot/network/backend_list.hpp"
#include "ingot/network/instance.hpp"
#include "ingot/network/static/direct_run.hpp"
#include "ingot/network/static/plan.hpp"
#include "ingot/tensor/view.hpp"
#include "ingot/tensor/weights.hpp"

namespace ingot::inline INGOT_ABI {
namespace detail {

/// An input or output as a template argument: its index or its name.
template <std::size_t Size>
struct PortKey {
  int index = -1;
  Text<Size> name = {};

  constexpr PortKey(std::integral auto place) : index(static_cast<int>(place)) {}
  constexpr PortKey(const char (&literal)[Size]) : name(literal) {}

  constexpr int find(const Graph& graph, const List<Port>& ports, PortRole role) const {
    if (Size > 1) return graph.find(ports, name.view(), role);
    const int place = role == PortRole::state ? graph.input_count() + index : index;
    return index >= 0 && place < ports.size() && ports[place].role == role ? place : -1;
  }
};
PortKey(std::integral auto) -> PortKey<1>;

}  // namespace detail

/// The graph that the `constexpr` function `Build(Builder&)` records, on these back ends in order of preference.
/// `Reference` always follows them.
template <auto Build, Backend... Backends>
class INGOT_PROTECTED Network : public detail::Instance {
  static_assert(sizeof...(Backends) > 0, "name at least one back end, such as Cpu<>");
  using BackendList = detail::WithReference<Backends...>;

 public:
  /// What the optimizer decided. It can be examined in a `static_assert`, printed, or given to `to_graphviz`.
  static constexpr const Plan& plan = detail::StaticPlan<Build, BackendList>::plan;
  /// The memory for intermediate tensors and one worker's scratch.
  static constexpr const std::size_t& arena_bytes = plan.arena.bytes;

  /// The folded and packed weights. They are immutable, and copies share them.
  class Packed {
    friend Network;
    explicit Packed(std::shared_ptr<const detail::Program> program) : program_(std::move(program)) {}
    std::shared_ptr<const detail::Program> program_;
  };

  /// Folds and packs the weights. Each of `options` is a `WeightCache` or a back end's `Options`. Weights that are
  /// moved in are freed one by one as they are packed.
  static Packed prepare(Weights weights, const auto&... options) { return Packed(*load(weights, options...)); }

  /// As the constructors, but gives an error in place of throwing it, also where there are no exceptions.
  static Result<Network> create(const Packed& packed, const InstanceOptions& options = {}) {
    if (const std::string why = detail::InstanceMemory::refusal(plan, options.arena); !why.empty()) return Error(why);
    return detail::without_throwing([&] { return Result(Network(packed, options)); });
  }
  static Result<Network> create(Weights weights = {}, const InstanceOptions& options = {}) {
    auto loaded = detail::without_throwing([&] { return load(weights); });
    if (!loaded) return loaded.failure();
    return create(Packed(*loaded), options);
  }

  explicit Network(const Packed& packed, const InstanceOptions& options = {}) : Instance(packed.program_, options) {}
  explicit Network(Weights weights = {}, const InstanceOptions& options = {})
      : Network(Packed(*load(weights)), options) {}

  /// This instance's weights, from which to make more.
  Packed packed() const { return Packed(program()); }

  /// Sets the extents that an input has from the next run on. Each range starts at its bound. Throws `Error`, and
  /// changes nothing, if they are outside its bounds. Whether the inputs fit each other shows in `run` or `resize`.
  template <detail::PortKey Key>
  void resize_input(const Shape& shape) {
    set_input_shape(port_index<Storage::input, Key>(), shape);
  }

  /// A view of the buffer that runs read an input from. Where extents vary it is a `DynamicView` of the present ones.
  /// `Key` is its index or its name.
  template <detail::PortKey Key>
  auto input() {
    return view<Storage::input, Key>();
  }

  /// A view of the buffer that runs write an output to.
  template <detail::PortKey Key>
  auto output() const {
    return view<Storage::output, Key>();
  }

  /// A view of a state, which may be written between runs. `Key` is its index among the states, or its name.
  template <detail::PortKey Key>
  auto state() {
    return view<Storage::input, Key, PortRole::state>();
  }

  /// Makes runs read an input from the caller's buffer, which they write only where it is an output too.
  template <detail::PortKey Key>
  void bind_input(detail::Lendable auto&& buffer) {
    bind(Storage::input, port_index<Storage::input, Key>(), std::span(buffer));
  }

  /// The same for a buffer whose rows lie apart. Each run then starts by copying them.
  template <detail::PortKey Key>
  void bind_input(detail::Lendable auto&& buffer, RowStride stride) {
    bind(Storage::input, port_index<Storage::input, Key>(), std::span(buffer), &stride);
  }

  /// Makes runs write an output to the caller's buffer, which may overlap inputs but no other output.
  template <detail::PortKey Key>
  void bind_output(detail::Writable auto&& buffer) {
    bind(Storage::output, port_index<Storage::output, Key>(), std::span(buffer));
  }

  /// This instance's state on the device of the back end `B`.
  template <DeviceBackend B>
  typename B::Instance& device() {
    return static_cast<typename B::Instance&>(device_at(BackendList::template index_of<B>));
  }

 private:
  static auto load(Weights& weights, const auto&... options) {
    static_assert((!std::is_same_v<decltype(options), const PlanOptions&> && ...), "a Network is always optimised");
    static_assert(detail::memory_refusal(plan) == nullptr, "an arena, or the inputs and outputs, pass max_arena_bytes");
    const std::shared_ptr<const Plan> unowned(std::shared_ptr<void>(), &plan);
    const detail::OpenSupport* open = nullptr;
    if constexpr (plan.is_open()) open = &detail::open_support<plan>;
    detail::DirectFunction direct = nullptr;
    if constexpr (detail::can_run_directly(plan)) {
      direct = &detail::DirectRun<detail::StaticPlan<Build, BackendList>::plan,
                                  BackendList>::template run<detail::RunMemory>;
    }
    return BackendList::load(unowned, weights, detail::static_kernels<plan, BackendList>(), open, direct, options...);
  }

  template <Storage S, auto Key, PortRole Role = PortRole::plain>
  static constexpr int port_index() {
    constexpr int index = Key.find(plan.graph, plan.ports(S), Role);
    static_assert(index >= 0 || Role != PortRole::plain,
                  "the graph has no input or output with this index or name, or has several");
    static_assert(index >= 0 || Role != PortRole::state, "the graph has no state with this index or name");
    return index < 0 ? 0 : index;
  }

  template <Storage S, auto Key, PortRole Role = PortRole::plain>
  auto view() const {
    constexpr int index = port_index<S, Key, Role>();
    constexpr TensorInfo info = plan.graph[plan.ports(S)[index].node].info;
    using T = std::conditional_t<S == Storage::input, ValueType<info.type>, const ValueType<info.type>>;
    if constexpr (plan.graph[plan.ports(S)[index].node].open_axes != 0) {
      return DynamicView<T>(static_cast<T*>(viewed_port(S, index)), info_of(S, index).shape);
    } else {
      return View<T, info.shape>(static_cast<T*>(port(S, index)));
    }
  }
};

}  // namespace ingot::inline INGOT_ABI
