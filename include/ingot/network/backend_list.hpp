// Turns a network's list of back-end types into the data that planning and loading use.
#pragma once

#include <array>
#include <memory>
#include <span>
#include <tuple>
#include <type_traits>
#include <utility>

#include "ingot/backends/reference/reference.hpp"
#include "ingot/network/cpu_check.hpp"
#include "ingot/network/program.hpp"
#include "ingot/network/weights/weight_cache.hpp"
#include "ingot/optimizer/pipeline.hpp"
#include "ingot/tensor/result.hpp"

namespace ingot::inline INGOT_ABI::detail {

template <class B, class Options>
concept TakesOptions = std::is_same_v<typename B::Options, Options>;

template <class Wanted, class... Given>
Wanted options_among(const Given&... given) {
  Wanted found{};
  [[maybe_unused]] const auto take = [&found]<class Options>(const Options& options) {
    if constexpr (std::is_same_v<Options, Wanted>) found = options;
  };
  (take(given), ...);
  return found;
}

template <class B, class... Given>
LoadedBackend load_backend([[maybe_unused]] const Plan& plan, [[maybe_unused]] int index,
                           [[maybe_unused]] const Given&... options) {
  LoadedBackend loaded;
  if constexpr (DeviceBackend<B>) {
    loaded.device = std::make_unique<typename B::Program>(plan, index, options_among<typename B::Options>(options...));
  } else if constexpr (requires { B::executor(ExecutorRef{}); }) {
    loaded.executor = &B::executor;
  }
  return loaded;
}

/// A network's back ends in order of preference, the last of which is `Reference`.
template <Backend... Bs>
struct INGOT_HIDDEN BackendList {
  static constexpr std::array<BackendTable, sizeof...(Bs)> tables{backend_table<Bs>...};

  template <std::size_t Index>
  using At = std::tuple_element_t<Index, std::tuple<Bs...>>;

  template <class Options>
  static constexpr bool takes = std::is_same_v<Options, PlanOptions> || std::is_same_v<Options, WeightCache> ||
                                (TakesOptions<Bs, Options> || ...);

  template <class B>
  static constexpr int index_of = [] {
    static_assert((std::is_same_v<B, Bs> || ...), "this back end is not one of the network's");
    constexpr bool matches[] = {std::is_same_v<B, Bs>...};
    int index = 0;
    while (!matches[index]) ++index;
    return index;
  }();

  /// For each back end, the function that prepares a node with run-time extents. Null for a device.
  static std::array<PrepareKernel, sizeof...(Bs)> prepare_functions() {
    const auto of = []<class B>() -> PrepareKernel {
      if constexpr (HostBackend<B>) {
        return &B::prepare;
      } else {
        return nullptr;
      }
    };
    return { of.template operator()<Bs>()... };
  }

  template <class... Options>
  [[gnu::noinline, gnu::cold]] static Result<std::shared_ptr<const Program>> load(
      std::shared_ptr<const Plan> plan, Weights& weights, std::span<const PrepareKernel> prepare,
      const OpenSupport* open, DirectFunction run_directly, const Options&... options) {
    static_assert((takes<Options> && ...), "these options belong to none of the network's back ends");
    if (const char* refusal = cpu_refusal()) return Error(joined({"this program was compiled for ", refusal}));
    if (const char* refusal = float_model_refusal()) return Error(refusal);
    auto program = std::make_shared<Program>();
    program->plan = std::move(plan);
    program->open = open;
    program->run_directly = run_directly;
    program->backends = std::vector<LoadedBackend>(sizeof...(Bs));
    int index = 0;
    ((program->backends[index] = load_backend<Bs>(*program->plan, index, options...), ++index), ...);
    WeightStore* store = nullptr;
    if constexpr ((std::is_same_v<Options, WeightCache> || ...))
      store = &options_among<WeightCache>(options...).store();
    if (const std::string reason = program->load(std::move(weights), prepare, store); !reason.empty())
      return Error(reason);
    return std::shared_ptr<const Program>(std::move(program));
  }
};

template <class... Bs>
using WithReference =
    std::conditional_t<std::is_same_v<std::tuple_element_t<sizeof...(Bs), std::tuple<void, Bs...>>, Reference>,
                       BackendList<Bs...>, BackendList<Bs..., Reference>>;

}  // namespace ingot::inline INGOT_ABI::detail
