// Lets the plans of one model for several shapes hold and pack their weights once.
#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "ingot/network/program.hpp"

namespace ingot::inline INGOT_ABI {
namespace detail {

inline std::string_view raw_values(const TensorData& tensor) {
  return {tensor.ref().as<char>(), tensor.info().bytes()};
}

/// All that a kernel's packed weights depend on. Constants count by their values, as an import for another shape may
/// give the same weight another name, or the same name other values.
struct PackingKey {
  std::string kernel;
  Layer layer;
  std::vector<EpilogueStep> epilogue;
  std::vector<TensorInfo> inputs;
  std::vector<std::size_t> numbers;

  bool operator==(const PackingKey&) const = default;

  static PackingKey of(const Plan& plan, NodeId id, const Constants& constants, PackedLayout layout) {
    const Graph& graph = plan.graph;
    const KernelInfo& kernel = plan.placements[id].kernel;
    const PlannedBackend& backend = plan.backends[graph[id].backend];
    PackingKey key{
        std::string(backend.name) + " " + backend.instruction_set + " " + kernel.name + " " + kernel.instruction,
        graph[id].layer,
        {graph.epilogue(id).begin(), graph.epilogue(id).end()},
        {},
        {layout.bytes, layout.inputs, static_cast<std::size_t>(kernel.tile_columns)}};
    for (int i = 0; i < graph[id].inputs.count; ++i) {
      const bool is_operand = std::ranges::any_of(key.epilogue, [i](const auto& step) { return step.operand == i; });
      if (is_operand && !has_bit(layout.inputs, i)) continue;
      const TensorInfo& info = graph[graph.input(id, i)].info;
      key.inputs.push_back(constants[i] ? info : TensorInfo{info.type});
      if (constants[i]) key.numbers.push_back(std::hash<std::string_view>()(raw_values(constants[i])));
    }
    return key;
  }
};

/// The networks own the weights. This only finds them.
class SharedWeightStore final : public WeightStore {
 public:
  std::shared_ptr<Buffer> packed(const Plan& plan, NodeId id, const Constants& constants, PackedLayout layout,
                                 const Packing& pack) override {
    PackingKey key = PackingKey::of(plan, id, constants, layout);
    std::size_t digest = 0;
    for (const std::size_t number : key.numbers) digest = digest * 1000003 + number;
    const std::scoped_lock lock(mutex_);
    for (auto [entry, end] = packed_.equal_range(digest); entry != end; ++entry) {
      if (auto found = entry->second.buffer.lock(); found && entry->second.key == key) return found;
    }
    std::shared_ptr<Buffer> made = pack();
    packed_.emplace(digest, Packed{std::move(key), layout.bytes, made});
    return made;
  }

  std::shared_ptr<const TensorData> kept(const TensorData& constant) override {
    const std::string_view values = raw_values(constant);
    // Most constants differ early, so a large one is not worth hashing whole.
    const std::size_t digest = std::hash<std::string_view>()(values.substr(0, 256));
    const std::scoped_lock lock(mutex_);
    for (auto [entry, end] = kept_.equal_range(digest); entry != end; ++entry) {
      auto other = entry->second.lock();
      if (!other || other->info() != constant.info()) continue;
      if (other->ref().data == constant.ref().data || raw_values(*other) == values) return other;
    }
    auto held = std::make_shared<const TensorData>(constant);
    kept_.emplace(digest, held);
    return held;
  }

  void drop_unused() {
    const std::scoped_lock lock(mutex_);
    std::erase_if(packed_, [](const auto& entry) { return entry.second.buffer.expired(); });
    std::erase_if(kept_, [](const auto& entry) { return entry.second.expired(); });
  }

  std::size_t bytes() const {
    const std::scoped_lock lock(mutex_);
    std::size_t total = 0;
    for (const auto& [digest, entry] : packed_) total += entry.buffer.expired() ? 0 : entry.bytes;
    for (const auto& [digest, entry] : kept_) {
      if (const auto held = entry.lock()) total += held->info().bytes();
    }
    return total;
  }

 private:
  struct Packed {
    PackingKey key;
    std::size_t bytes = 0;
    std::weak_ptr<Buffer> buffer;
  };

  mutable std::mutex mutex_;
  std::multimap<std::size_t, Packed> packed_;
  std::multimap<std::size_t, std::weak_ptr<const TensorData>> kept_;
};

}  // namespace detail

/// An option of `prepare`. Networks that are prepared with one cache share the weights that they have in common on the
/// host, and pack each once. Copies are the same cache, and any thread may use it. It keeps no weight alive, and
/// the networks do not need it once they are prepared.
class WeightCache {
 public:
  /// The size of the weights that its networks hold between them.
  std::size_t bytes() const { return store_->bytes(); }
  /// For `prepare`.
  detail::WeightStore& store() const {
    store_->drop_unused();
    return *store_;
  }

 private:
  std::shared_ptr<detail::SharedWeightStore> store_ = std::make_shared<detail::SharedWeightStore>();
};

}  // namespace ingot::inline INGOT_ABI
