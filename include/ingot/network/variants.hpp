// One model planned for several shapes, of which each request takes the smallest that fits.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <functional>
#include <span>
#include <tuple>
#include <utility>
#include <vector>

#include "ingot/network/dynamic/dynamic_network.hpp"
#include "ingot/network/static/network.hpp"

namespace ingot::inline INGOT_ABI {
namespace detail {

/// The plan whose first input has the fewest elements, of those that are at least `wanted` along each axis, or -1.
constexpr int smallest_fit(std::span<const Plan* const> plans, const Shape& wanted) {
  int best = -1;
  std::int64_t least = 0;
  for (int i = 0; i < std::ssize(plans); ++i) {
    const Graph& graph = plans[i]->graph;
    const Shape shape = graph.input_count() > 0 ? graph.shape(graph.inputs[0].node) : Shape{};
    if (!std::ranges::equal(shape, wanted, std::greater_equal()) || (best >= 0 && shape.size() >= least)) continue;
    best = i;
    least = shape.size();
  }
  return best;
}

/// Variants take turns, so they share one arena: the caller's, or else this.
class SharedArena {
 public:
  SharedArena(std::size_t bytes, const InstanceOptions& options) : options_(options) {
    if (!options.arena.empty()) return;
    owned_ = Buffer(bytes);
    options_.arena = {owned_.data(), bytes};
    std::ranges::fill(options_.arena, std::byte{0});
  }
  const InstanceOptions& options() const { return options_; }

 private:
  Buffer owned_;
  InstanceOptions options_;
};

}  // namespace detail

/// An instance of each of the `Network` types `Nets`, over one set of weights and in one arena. It serves one thread.
template <class... Nets>
class Variants {
 public:
  static constexpr std::size_t arena_bytes = std::max({Nets::arena_bytes...});

  /// The packed weights of all variants. They are immutable, and copies share them.
  using Packed = std::tuple<typename Nets::Packed...>;

  /// As `Network::prepare`. What the variants have in common is held once.
  static Packed prepare(const Weights& weights, const auto&... options) {
    const auto cache = detail::options_among<WeightCache>(options...);
    return {Nets::prepare(weights, options..., cache)...};
  }

  explicit Variants(const Packed& packed, const InstanceOptions& options = {})
      : arena_(arena_bytes, options),
        nets_(std::apply([this](const auto&... each) { return std::tuple<Nets...>(Nets(each, arena_.options())...); },
                         packed)) {}
  explicit Variants(const Weights& weights, const InstanceOptions& options = {})
      : Variants(prepare(weights), options) {}

  /// Calls `use(network)` with the smallest variant whose first input is at least `shape` along each axis. Returns
  /// false if there is none.
  [[nodiscard]] bool visit(const Shape& shape, auto&& use) {
    const int chosen = detail::smallest_fit(std::array{&Nets::plan...}, shape);
    int index = 0;
    std::apply([&](Nets&... each) { ((index++ == chosen ? static_cast<void>(use(each)) : void()), ...); }, nets_);
    return chosen >= 0;
  }

 private:
  detail::SharedArena arena_;
  std::tuple<Nets...> nets_;
};

/// `Variants` for graphs that are only known at run time.
template <Backend... Backends>
class DynamicVariants {
 public:
  using Net = DynamicNetwork<Backends...>;

  /// The plans and packed weights of all variants. Copies share the weights.
  class Packed {
   public:
    /// Adds a variant, as `DynamicNetwork::prepare`. Instances that exist do not get it.
    void add(Graph graph, const Weights& weights, const auto&... options) {
      variants_.push_back(Net::prepare(std::move(graph), weights, options..., cache_));
    }
    /// The size of the weights on the host.
    std::size_t bytes() const { return cache_.bytes(); }
    /// The size of an arena that serves every variant.
    std::size_t arena_bytes() const {
      std::size_t most = 0;
      for (const auto& variant : variants_) most = std::max(most, variant.plan().arena.bytes);
      return most;
    }

   private:
    friend DynamicVariants;
    WeightCache cache_;
    std::vector<typename Net::Packed> variants_;
  };

  explicit DynamicVariants(const Packed& packed, const InstanceOptions& options = {})
      : arena_(packed.arena_bytes(), options) {
    for (const auto& variant : packed.variants_) {
      nets_.emplace_back(variant, arena_.options());
      plans_.push_back(&variant.plan());
    }
  }

  /// As `Variants::visit`.
  [[nodiscard]] bool visit(const Shape& shape, auto&& use) {
    const int chosen = detail::smallest_fit(plans_, shape);
    if (chosen >= 0) use(nets_[chosen]);
    return chosen >= 0;
  }

 private:
  detail::SharedArena arena_;
  std::vector<Net> nets_;
  std::vector<const Plan*> plans_;
};

}  // namespace ingot::inline INGOT_ABI
