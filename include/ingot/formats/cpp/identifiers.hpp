// The names that generated C++ may use.
#pragma once

#include <algorithm>
#include <string>
#include <string_view>

#include "ingot/tensor/error.hpp"

namespace ingot::inline INGOT_ABI::detail::cpp {

/// C++20's keywords, the macros that compilers define in lower case, and the names that every program has already.
INGOT_HIDDEN inline constexpr std::string_view reserved_words =
    " alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t char16_t char32_t class "
    "co_await co_return co_yield compl concept const const_cast consteval constexpr constinit continue decltype "
    "default delete do double dynamic_cast else enum explicit export extern false float for friend goto if inline int "
    "long mutable namespace new noexcept not not_eq nullptr operator or or_eq private protected public register "
    "reinterpret_cast requires return short signed sizeof static static_assert static_cast struct switch template "
    "this thread_local throw true try typedef typeid typename typeof union unsigned using virtual void volatile "
    "wchar_t while xor xor_eq linux unix errno stdin stdout stderr main std ingot ";

constexpr bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }
constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }

/// Throws `Error` unless a namespace and a file can have this name.
inline void require_namespace_name(const std::string& name) {
  const auto is_allowed = [](char c) { return is_letter(c) || is_digit(c) || c == '_'; };
  if (name.empty() || !is_letter(name.front()) || !std::ranges::all_of(name, is_allowed)) {
    fail("the name '" + name + "' must be a letter followed by letters, digits and underscores");
  }
  if (reserved_words.find(" " + name + " ") != std::string_view::npos)
    fail("the name '" + name + "' is reserved in C++");
}

}  // namespace ingot::inline INGOT_ABI::detail::cpp
