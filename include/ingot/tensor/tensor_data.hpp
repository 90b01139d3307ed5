// A tensor that owns its values.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <ranges>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "ingot/tensor/buffer.hpp"
#include "ingot/tensor/error.hpp"
#include "ingot/tensor/tensor_info.hpp"
#include "ingot/tensor/tensor_ref.hpp"

namespace ingot::inline INGOT_ABI {
namespace detail {

/// A file in memory, which tensors refer to.
class FileMapping {
 public:
  virtual ~FileMapping() = default;
  /// Lets the system free the pages of some bytes, which it reads again if they are needed.
  virtual void drop_pages(const void* first, std::size_t bytes) const = 0;
};

}  // namespace detail

/// Dense values in C order with their type and shape. Copies share the values.
class TensorData {
 public:
  TensorData() = default;
  // Inlined, the counting of references is a good part of a small program.
  [[gnu::noinline]] TensorData(const TensorData&) = default;
  TensorData(TensorData&&) = default;
  [[gnu::noinline]] TensorData& operator=(const TensorData&) = default;
  [[gnu::noinline]] TensorData& operator=(TensorData&&) = default;
  [[gnu::noinline]] ~TensorData() = default;

  /// Allocates, and leaves the values for the caller to write through `bytes()`.
  explicit TensorData(const TensorInfo& info) : info_(info) {
    if (!detail::within_limits(info.shape)) {
      reject("has a negative extent or over 2^30 elements");
    }
    if (!detail::is_addressable(info)) reject("is larger than this target's address space");
    buffer_ = std::make_shared<detail::Buffer>(info.bytes());
  }

  /// Copies the values of a range.
  template <std::ranges::sized_range Range>
  TensorData(const Shape& shape, const Range& values)
      : TensorData(TensorInfo{element_type<std::ranges::range_value_t<Range>>, shape}) {
    if (std::ranges::size(values) != info_.size()) {
      detail::fail("a tensor of " + to_name(info_).str() + " needs " + detail::decimal(info_.size()) + " values, not " +
                   detail::decimal(std::ranges::size(values)));
    }
    std::ranges::copy(values, buffer_->as<std::ranges::range_value_t<Range>>());
  }

  /// Refers to values that never change and outlive every copy, such as those linked into the program. They must be
  /// aligned for their type. A tensor that is asked for write access first takes a copy of them. Values that lie in
  /// a `file` keep that open.
  static TensorData borrow(const TensorInfo& info, const void* values,
                           std::shared_ptr<const detail::FileMapping> file = {}) {
    TensorData tensor;
    tensor.file_ = std::move(file);
    tensor.info_ = info;
    tensor.borrowed_ = static_cast<const std::byte*>(values);
    return tensor;
  }

  /// False for a default-constructed tensor.
  explicit operator bool() const { return data() != nullptr; }
  /// The type and the shape.
  const TensorInfo& info() const { return info_; }
  /// The extents.
  const Shape& shape() const { return info_.shape; }

  /// The values as bytes. Write access to borrowed ones copies them first.
  std::span<std::byte> bytes() { return {writable(), *this ? info_.bytes() : 0}; }
  std::span<const std::byte> bytes() const { return {data(), *this ? info_.bytes() : 0}; }

  /// The values, which must be of type `T`.
  template <class T = float>
  std::span<const T> values() const {
    if (info_.type != element_type<T>) {
      reject("was read as ", name_of(element_type<T>));
    }
    return {reinterpret_cast<const T*>(data()), bytes().size() / sizeof(T)};
  }

  /// The tensor as a kernel reads it.
  TensorRef ref() const { return {info_, data()}; }
  /// The tensor as a kernel writes it.
  OutputRef output_ref() { return {info_, writable()}; }

  /// The same values, shared, under a shape with as many elements.
  TensorData reshaped(const Shape& shape) const {
    if (!detail::within_limits(shape) || shape.size() != info_.shape.size()) {
      reject("cannot be reshaped to ", to_name(shape).view());
    }
    TensorData result = *this;
    result.info_.shape = shape;
    return result;
  }

  /// The same values, which do not depend on a file.
  TensorData apart_from_file() const {
    TensorData result = *this;
    if (file_) result.writable();
    drop_pages();
    return result;
  }
  /// Says that these bytes have been read, so that those in a file take no more memory.
  void drop_pages(std::size_t begin = 0, std::size_t end = ~std::size_t{0}) const {
    if (file_) file_->drop_pages(borrowed_ + begin, std::min(end, info_.bytes()) - begin);
  }

 private:
  [[noreturn, gnu::cold]] void reject(std::string_view cause, std::string_view more = {}) const {
    detail::fail(detail::joined({"a tensor of ", to_name(info_).view(), " ", cause, more}));
  }

  const std::byte* data() const { return buffer_ ? buffer_->data() : borrowed_; }

  [[gnu::noinline]] std::byte* writable() {
    if (!buffer_ && borrowed_ != nullptr) {
      buffer_ = std::make_shared<detail::Buffer>(info_.bytes());
      std::copy_n(borrowed_, info_.bytes(), buffer_->data());
      file_ = {};
    }
    return buffer_ ? buffer_->data() : nullptr;
  }

  TensorInfo info_;
  std::shared_ptr<detail::Buffer> buffer_;
  const std::byte* borrowed_ = nullptr;
  std::shared_ptr<const detail::FileMapping> file_;
};

}  // namespace ingot::inline INGOT_ABI
