// A growable array that is cheap in constant evaluation, and can borrow a static array.
#pragma once

#include <cstddef>
#include <initializer_list>
#include <span>

#include "ingot/tensor/abi.hpp"

namespace ingot {
struct Graph;
}

namespace ingot::inline INGOT_ABI {

/// The container of graphs and plans.
///
/// The compiler interprets every call inside `std::vector`, which makes it several times dearer in constant
/// evaluation. A `List` can also borrow static storage, so a plan made by the compiler has the same type as one made at
/// run time. And its functions stand in INGOT_ABI, where those of a `std::vector<int>` are shared by all sources.
template <class T>
class List {
 public:
  constexpr List() = default;
  constexpr List(int size, const T& value) : data_(new T[size > 0 ? size : 0]), size_(size), capacity_(size) {
    for (int i = 0; i < size; ++i) data_[i] = value;
  }
  constexpr List(std::initializer_list<T> items) { append(items.begin(), static_cast<int>(items.size())); }
  constexpr List(const List& other) { append(other.data_, other.size_); }
  constexpr List(List&& other) noexcept { swap(other); }
  constexpr List& operator=(List other) noexcept {
    swap(other);
    return *this;
  }
  constexpr ~List() {
    if (capacity_ >= 0) delete[] data_;
  }

  /// A list over storage that outlives it. Only its copies may be changed.
  static constexpr List borrow(const T* data, int size) { return List(const_cast<T*>(data), size, -1); }

  constexpr int size() const { return size_; }
  constexpr bool empty() const { return size_ == 0; }
  constexpr T& operator[](int i) { return data_[i]; }
  constexpr const T& operator[](int i) const { return data_[i]; }
  constexpr T* begin() { return data_; }
  constexpr T* end() { return data_ + size_; }
  constexpr const T* begin() const { return data_; }
  constexpr const T* end() const { return data_ + size_; }
  constexpr T& back() { return data_[size_ - 1]; }

  /// Takes its item by value, since growing would invalidate a reference to one of the list's own.
  constexpr void push_back(T item) {
    if (size_ == capacity_) reserve(2 * size_ + 4);
    data_[size_++] = static_cast<T&&>(item);
  }
  /// Adds copies of `count` items at the end.
  [[gnu::noinline]] constexpr void append(const T* items, int count) {
    if (size_ + count > capacity_) reserve(2 * size_ + count);
    for (int i = 0; i < count; ++i) data_[size_++] = items[i];
  }
  constexpr void pop_back() { --size_; }
  /// Keeps the first `size` items.
  constexpr void truncate(int size) { size_ = size; }

  [[gnu::noinline]] constexpr void reserve(int capacity) {
    if (capacity <= capacity_) return;
    T* larger = new T[capacity];
    for (int i = 0; i < size_; ++i) larger[i] = static_cast<T&&>(data_[i]);
    delete[] data_;
    data_ = larger;
    capacity_ = capacity;
  }

 private:
  friend struct ingot::Graph;  // Its accessors are the hottest calls of a compilation, and save one more call each.

  constexpr List(T* data, int size, int capacity) : data_(data), size_(size), capacity_(capacity) {}

  constexpr void swap(List& other) noexcept {
    T* const data = data_;
    const int size = size_;
    const int capacity = capacity_;
    data_ = other.data_;
    size_ = other.size_;
    capacity_ = other.capacity_;
    other.data_ = data;
    other.size_ = size;
    other.capacity_ = capacity;
  }

  T* data_ = nullptr;
  int size_ = 0;
  int capacity_ = 0;  // Negative when the storage is borrowed.
};

/// A run of items in one of a graph's pools.
struct Range {
  int first = 0;
  int count = 0;

  template <class T>
  constexpr std::span<const T> in(const List<T>& pool) const {
    return {pool.begin() + first, static_cast<std::size_t>(count)};
  }
};

namespace detail {

/// As `std::less`, but a sort by it is compiled for each instruction set apart, whatever it sorts.
struct Ascending {
  constexpr bool operator()(const auto& a, const auto& b) const { return a < b; }
};

}  // namespace detail
}  // namespace ingot::inline INGOT_ABI
