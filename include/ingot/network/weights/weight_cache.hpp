// Lets several plans of one model, or the branches of one plan, hold their weights once.
#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <map>
#include <memory>
#include <string_view>

#include "ingot/network/program.hpp"

#if defined(INGOT_HOSTED)
#include <mutex>
#endif

namespace ingot::inline INGOT_ABI {
namespace detail {

inline std::string_view raw_values(const TensorData& tensor) {
  return {tensor.ref().as<char>(), tensor.info().bytes()};
}

/// The networks own the weights. This only finds them: by a hash, and then by comparing every byte.
class SharedWeightStore final : public WeightStore {
 public:
  std::shared_ptr<Buffer> packed(const Packing& pack) override {
    std::shared_ptr<Buffer> made = pack(/*clears=*/true);  // A layout may have gaps.
    const std::string_view bytes(made->as<char>(), pack.bytes);
    const std::size_t digest = digest_of(bytes);
    [[maybe_unused]] const Lock lock(mutex_);
    for (auto [entry, end] = packed_.equal_range(digest); entry != end; ++entry) {
      auto other = entry->second.buffer.lock();
      if (other && std::string_view(other->as<char>(), entry->second.bytes) == bytes) return other;
    }
    packed_.emplace(digest, Packed{pack.bytes, made});
    return made;
  }

  std::shared_ptr<const TensorData> kept(const TensorData& constant) override {
    const std::string_view values = raw_values(constant);
    const std::size_t digest = digest_of(values);
    [[maybe_unused]] const Lock lock(mutex_);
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
    [[maybe_unused]] const Lock lock(mutex_);
    std::erase_if(packed_, [](const auto& entry) { return entry.second.buffer.expired(); });
    std::erase_if(kept_, [](const auto& entry) { return entry.second.expired(); });
  }

  std::size_t bytes() const {
    [[maybe_unused]] const Lock lock(mutex_);
    std::size_t total = 0;
    for (const auto& [digest, entry] : packed_) total += entry.buffer.expired() ? 0 : entry.bytes;
    for (const auto& [digest, entry] : kept_) {
      if (const auto held = entry.lock()) total += held->info().bytes();
    }
    return total;
  }

 private:
#if defined(INGOT_HOSTED)
  using Mutex = std::mutex;
  using Lock = std::scoped_lock<Mutex>;
#else
  using Mutex = bool;  // There is one thread.
  using Lock = bool;
#endif

  struct Packed {
    std::size_t bytes = 0;
    std::weak_ptr<Buffer> buffer;
  };

  /// Most weights differ at their ends, so a large one is not worth hashing whole.
  static std::size_t digest_of(std::string_view bytes) {
    constexpr std::size_t end = 1024;
    const std::hash<std::string_view> hash;
    return hash(bytes.substr(0, end)) * 31 + hash(bytes.substr(bytes.size() - std::min(end, bytes.size())));
  }

  mutable Mutex mutex_;
  std::multimap<std::size_t, Packed> packed_;
  std::multimap<std::size_t, std::weak_ptr<const TensorData>> kept_;
};

}  // namespace detail

/// An option of `prepare`. Networks that are prepared with one cache share the weights that they have in common on the
/// host. Copies are the same cache, and any thread may use it. It keeps no weight alive, and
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
