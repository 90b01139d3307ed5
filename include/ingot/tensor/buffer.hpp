// Aligned heap memory.
#pragma once

#include <cstddef>
#include <memory>
#include <new>

namespace ingot {

/// The alignment in bytes of an arena, and of all memory that the library allocates.
inline constexpr std::size_t alignment = 64;

namespace detail {

/// An owned, aligned and uninitialised block of bytes.
class Buffer {
 public:
  Buffer() = default;
  explicit Buffer(std::size_t bytes)
      : data_(static_cast<std::byte*>(::operator new(bytes, std::align_val_t{alignment}))) {}

  std::byte* data() const { return data_.get(); }
  template <class T>
  T* as() const {
    return reinterpret_cast<T*>(data_.get());
  }

 private:
  struct Release {
    void operator()(std::byte* data) const { ::operator delete(data, std::align_val_t{alignment}); }
  };
  std::unique_ptr<std::byte, Release> data_;
};

}  // namespace detail
}  // namespace ingot
