// The one error type, and the one function that reports it.
#pragma once

#include <cstdio>
#include <cstdlib>
#include <initializer_list>
#include <stdexcept>
#include <string>
#include <string_view>

#include "ingot/tensor/abi.hpp"

namespace ingot {

/// A bad model, weight, buffer or device, found while loading or constructing.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// What only the data of a run can show.
enum class Status { ok, invalid_data };

inline namespace INGOT_ABI {
namespace detail {

/// The parts of a message as one. A chain of `+` takes several times the code.
[[gnu::cold, gnu::noinline]] inline std::string joined(std::initializer_list<std::string_view> parts) {
  std::string text;
  for (const std::string_view part : parts) text += part;
  return text;
}

/// Throws `Error`. Without exceptions it prints the message and aborts.
[[noreturn, gnu::cold]] inline void fail(const std::string& message) {
#if defined(__cpp_exceptions)
  throw Error(message);
#else
  std::fprintf(stderr, "ingot: %s\n", message.c_str());
  std::abort();
#endif
}

}  // namespace detail
}  // namespace INGOT_ABI
}  // namespace ingot
