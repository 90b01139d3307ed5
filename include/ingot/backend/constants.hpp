// What a back end is given of the weights when it prepares a node, and how it shares what it packs of them.
#pragma once

#include <cstddef>
#include <cstring>
#include <memory>
#include <span>
#include <utility>

#include "ingot/tensor/buffer.hpp"
#include "ingot/tensor/tensor_data.hpp"

namespace ingot::inline INGOT_ABI {

/// Weights as a kernel lays them out. Copies share them.
class PackedBuffer {
 public:
  PackedBuffer() = default;
  explicit PackedBuffer(std::shared_ptr<detail::Buffer> buffer) : buffer_(std::move(buffer)), data_(buffer_->data()) {}

  /// Null if it is empty.
  template <class T>
  T* as() const {
    return reinterpret_cast<T*>(data_);
  }
  /// The same bytes as the state of a `Kernel`.
  std::shared_ptr<const void> shared() const { return {buffer_, data_}; }

 private:
  std::shared_ptr<detail::Buffer> buffer_;
  std::byte* data_ = nullptr;
};

/// The size of a `PackedBuffer`, and what goes into it.
struct PackedLayout {
  std::size_t bytes = 0;
  unsigned inputs = 0;  ///< As `Kernel::packed_inputs`. With none, the buffer is never shared.
  int form = 0;         ///< Unless 0, it holds input 1 alone, and is the same for every node that gives this number.
};

/// The one form in which a constant has been packed for several nodes.
struct PackedForm {
  int form = 0;
  PackedBuffer buffer = {};
};

namespace detail {

/// A call that fills a new buffer. Unlike `std::function` it adds almost nothing to a program for each caller.
struct Packing {
  std::size_t bytes = 0;
  const void* context = nullptr;
  void (*fill)(const void* context, const PackedBuffer& buffer) = nullptr;

  [[gnu::noinline]] std::shared_ptr<Buffer> operator()(bool clears = false) const {
    auto buffer = std::make_shared<Buffer>(bytes);
    if (clears) std::memset(buffer->data(), 0, bytes);
    fill(context, PackedBuffer(buffer));
    return buffer;
  }
};

/// The inside of a `WeightCache`. A program that has none holds none of its code.
class WeightStore {
 public:
  virtual ~WeightStore() = default;
  /// A buffer with the same bytes that is held already, or else the new one.
  virtual std::shared_ptr<Buffer> packed(const Packing& pack) = 0;
  /// An equal constant that is held already, or else this one.
  virtual std::shared_ptr<const TensorData> kept(const TensorData& constant) = 0;
};

}  // namespace detail

/// The values of a node's inputs at construction. Those that are not constant are empty.
struct Constants : std::span<const TensorData> {
  using std::span<const TensorData>::span;
  Constants(std::span<const TensorData> values, detail::WeightStore* store, PackedForm* earlier = nullptr)
      : std::span<const TensorData>(values), store_(store), earlier_(earlier) {}

  /// A buffer that `pack(buffer)` has filled. Networks with one `WeightCache` share those that come out the same.
  template <class Pack>
  PackedBuffer packed(PackedLayout layout, const Pack& pack) const {
    const auto fill = [](const void* context, const PackedBuffer& to) { (*static_cast<const Pack*>(context))(to); };
    return find_or_pack(layout, {layout.bytes, &pack, fill});
  }

 private:
  [[gnu::noinline]] PackedBuffer find_or_pack(PackedLayout layout, const detail::Packing& pack) const {
    const bool is_shared = layout.form != 0 && earlier_ != nullptr;
    if (is_shared && earlier_->form == layout.form) return earlier_->buffer;
    PackedBuffer buffer(store_ == nullptr || layout.inputs == 0 ? pack(layout.inputs == 0) : store_->packed(pack));
    if (is_shared) *earlier_ = {layout.form, buffer};
    return buffer;
  }

  detail::WeightStore* store_ = nullptr;
  PackedForm* earlier_ = nullptr;  // Of input 1.
};

}  // namespace ingot::inline INGOT_ABI
