// The one error type, and the one function that reports it.
#pragma once

#include <cstdio>
#include <cstdlib>
#include <stdexcept>
#include <string>

namespace ingot {

/// A bad model, weight, buffer or device, found while loading or constructing.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// What only the data of a run can show.
enum class Status { ok, invalid_data };

namespace detail {

/// Throws `Error`. Without exceptions it prints the message and aborts.
[[noreturn]] inline void fail(const std::string& message) {
#if defined(__cpp_exceptions)
  throw Error(message);
#else
  std::fprintf(stderr, "ingot: %s\n", message.c_str());
  std::abort();
#endif
}

}  // namespace detail
}  // namespace ingot
