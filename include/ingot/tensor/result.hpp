// A value or the reason why there is none, for programs that have no exceptions. It is valid C++17.
#pragma once

#include <optional>
#include <string>
#include <utility>

#include "ingot/tensor/error.hpp"

namespace ingot {
inline namespace INGOT_ABI {

/// What `create()` returns. Reading the value of one that has none is an `Error`.
template <class T>
class [[nodiscard]] Result {
 public:
  Result(T&& value) : value_(std::move(value)) {}
  Result(const Error& error) : failure_(error), error_(error.what()) {}

  explicit operator bool() const { return value_.has_value(); }
  /// Empty if there is a value.
  const std::string& error() const { return error_; }
  /// The same as an `Error`, to pass on. There must be no value.
  const Error& failure() const { return *failure_; }

  T& operator*() & {
    if (!value_) detail::fail(*failure_);
    return *value_;
  }
  T&& operator*() && { return std::move(**this); }
  T* operator->() { return &**this; }

 private:
  std::optional<T> value_;
  std::optional<Error> failure_;
  std::string error_;
};

namespace detail {

/// `make()`, which gives a `Result`. Where there are exceptions, an `Error` that a back end throws becomes one too.
template <class Make>
auto without_throwing(const Make& make) -> decltype(make()) {
#if defined(__cpp_exceptions)
  try {
    return make();
  } catch (const Error& error) {
    return error;
  }
#else
  return make();
#endif
}

}  // namespace detail
}  // namespace INGOT_ABI
}  // namespace ingot
