// The one error type, and the one function that reports it.
#pragma once

#include <cstdlib>
#include <initializer_list>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "ingot/tensor/printable.hpp"
#include "ingot/tensor/status.hpp"

// WebAssembly has a stream for errors, though it has no threads.
#if defined(INGOT_HOSTED) || defined(__wasi__)
#include <cstdio>
#define INGOT_PRINTS_ERRORS 1
#endif

namespace ingot {

/// A bad model, weight, buffer or device, found while loading or constructing.
///
/// Messages quote names from files, so every control character in the text given is shown as `\xNN`.
class Error : public std::runtime_error {
 public:
  INGOT_ABI_TAG explicit Error(std::string_view message) : std::runtime_error(detail::printable(message)) {}
  /// A heading over a list, which has one indented line for each item.
  INGOT_ABI_TAG Error(std::string_view heading, const std::vector<std::string>& items)
      : std::runtime_error(listed(heading, items)) {}
  /// Another error, after the words that tell where it arose.
  INGOT_ABI_TAG Error(std::string_view context, const Error& cause)
      : std::runtime_error(detail::printable(context) + cause.what()) {}

 private:
  INGOT_ABI_TAG static std::string listed(std::string_view heading, const std::vector<std::string>& items) {
    std::string text = detail::printable(heading);
    for (const std::string& item : items) text.append("\n  ").append(detail::printable(item));
    return text;
  }
};

inline namespace INGOT_ABI {
namespace detail {

/// The parts of a message as one. A chain of `+` takes several times the code.
[[gnu::cold, gnu::noinline]] inline std::string joined(std::initializer_list<std::string_view> parts) {
  std::string text;
  for (const std::string_view part : parts) text += part;
  return text;
}

/// As `std::to_string`, which sources for different instruction sets would share. The built-in needs no header of
/// files.
template <class Integer>
[[gnu::noinline]] std::string decimal(Integer value) {
  char digits[24];
  if constexpr (std::is_signed_v<Integer>) {
    __builtin_snprintf(digits, sizeof(digits), "%lld", static_cast<long long>(value));
  } else {
    __builtin_snprintf(digits, sizeof(digits), "%llu", static_cast<unsigned long long>(value));
  }
  return digits;
}

/// Throws the error. Without exceptions it aborts, and first prints the message if there is anywhere to.
[[noreturn, gnu::cold]] inline void fail([[maybe_unused]] const Error& error) {
#if defined(__cpp_exceptions)
  throw error;
#else
#if defined(INGOT_PRINTS_ERRORS)
  std::fprintf(stderr, "ingot: %s\n", error.what());
#endif
  std::abort();
#endif
}

[[noreturn, gnu::cold]] inline void fail(const std::string& message) { fail(Error(message)); }

/// A source that only runs a finished plan defines INGOT_KERNELS_ONLY. No input can make it fail, so it holds neither
/// the messages nor what prints them.
[[noreturn, gnu::cold]] inline void fail([[maybe_unused]] const char* message) {
#if defined(INGOT_KERNELS_ONLY)
  __builtin_trap();
#else
  fail(Error(message));
#endif
}

}  // namespace detail
}  // namespace INGOT_ABI
}  // namespace ingot
