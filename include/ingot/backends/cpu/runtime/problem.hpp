// Hands one kernel source its problem either as a constant or as a run-time value.
#pragma once

#include <cstddef>
#include <utility>

#include "ingot/tensor/abi.hpp"

namespace ingot::inline INGOT_ABI::detail::cpu {

/// A problem that the compiler knows, so that every extent and stride read through `->` folds to a constant.
template <auto Problem>
struct Fixed {
  INGOT_HIDDEN static constexpr bool is_fixed = true;
  INGOT_HIDDEN static constexpr auto value = Problem;

  constexpr const auto* operator->() const { return &value; }
  constexpr const auto& operator*() const { return value; }
};

/// A problem that is known at run time.
template <class Problem>
struct Dynamic {
  static constexpr bool is_fixed = false;
  const Problem* problem = nullptr;

  const Problem* operator->() const { return problem; }
  const Problem& operator*() const { return *problem; }
};

/// A handle of the kind `P` on a problem, which for a fixed one must be its own.
template <class P, class Problem>
[[gnu::always_inline]] inline P handle_of([[maybe_unused]] const Problem& problem) {
  if constexpr (P::is_fixed) {
    return {};
  } else {
    return {&problem};
  }
}

/// A member of a problem, as a problem of the same kind.
template <auto Member, auto Problem>
constexpr auto part(Fixed<Problem> /*whole*/) {
  return Fixed<Problem.*Member>{};
}
template <auto Member, class Problem>
auto part(Dynamic<Problem> whole) {
  return Dynamic{&(whole.problem->*Member)};
}

/// `instantiate.operator()<Choice(*problem)>()`, which gives a pointer to a kernel. A fixed problem instantiates only
/// its own choice. A dynamic one instantiates all the `Candidates`, among which its choice must be.
template <auto Choice, auto Candidates, class P>
auto select_kernel([[maybe_unused]] P problem, auto instantiate) {
  if constexpr (P::is_fixed) {
    return instantiate.template operator()<Choice(P::value)>();
  } else {
    const auto wanted = Choice(*problem);
    return [&]<std::size_t... I>(std::index_sequence<I...>) {
      decltype(instantiate.template operator()<Candidates[0]>()) kernel = nullptr;
      ((kernel = Candidates[I] == wanted ? instantiate.template operator()<Candidates[I]>() : kernel), ...);
      return kernel;
    }(std::make_index_sequence<Candidates.size()>{});
  }
}

}  // namespace ingot::inline INGOT_ABI::detail::cpu
