// The values that one instance keeps between runs, and their saved form.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <vector>

#include "ingot/graph/graph.hpp"
#include "ingot/tensor/buffer.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// A run reads the current values and writes the next, so one that fails changes nothing.
///
/// The saved form is a signature of the format's version and each state's name, type and shape, and then the values.
class StateMemory {
 public:
  [[gnu::cold]] explicit StateMemory(const Graph& graph) : offsets_(graph.state_count()) {
    for (int i = 0; i < std::ssize(offsets_); ++i) {
      const TensorInfo& info = graph[graph.state(i).node].info;
      offsets_[i] = bytes_;
      bytes_ += round_up(info.bytes(), alignment);
      for (const char letter : graph.text(graph.state(i).name)) sign(static_cast<unsigned char>(letter));
      sign(256 + static_cast<int>(info.type));
      for (const int extent : info.shape) sign(extent);
    }
    values_ = Buffer(2 * bytes_);
    std::fill_n(values_.data(), 2 * bytes_, std::byte{0});
  }

  bool empty() const { return offsets_.empty(); }
  std::byte* current(int index) const { return values_.data() + offsets_[index]; }
  std::byte* next(int index) const { return current(index) + bytes_; }

  std::span<std::byte> all() const { return {values_.data(), 2 * bytes_}; }

  void advance() { std::copy_n(values_.data() + bytes_, bytes_, values_.data()); }
  void reset() { std::fill_n(values_.data(), bytes_, std::byte{0}); }

  std::size_t saved_bytes() const { return sizeof(signature_) + bytes_; }

  Status save(std::span<std::byte> to) const {
    if (to.size() != saved_bytes()) return Status::invalid_data;
    std::memcpy(to.data(), &signature_, sizeof(signature_));
    std::copy_n(values_.data(), bytes_, to.data() + sizeof(signature_));
    return Status::ok;
  }

  Status restore(std::span<const std::byte> from) {
    if (from.size() != saved_bytes() || std::memcmp(from.data(), &signature_, sizeof(signature_)) != 0) {
      return Status::invalid_data;
    }
    std::copy_n(from.data() + sizeof(signature_), bytes_, values_.data());
    return Status::ok;
  }

 private:
  static constexpr std::uint64_t format_version = 1;

  void sign(std::uint64_t fact) { signature_ = (signature_ ^ fact) * 0x100000001b3; }

  std::uint64_t signature_ = 0xcbf29ce484222325 + format_version;
  std::size_t bytes_ = 0;
  std::vector<std::size_t> offsets_;
  Buffer values_;
};

}  // namespace ingot::inline INGOT_ABI::detail
