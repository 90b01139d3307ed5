// Text that can be put together in constant evaluation.
#pragma once

#include <concepts>
#include <cstddef>
#include <string>
#include <string_view>
#include <type_traits>

#include "ingot/tensor/list.hpp"
#include "ingot/tensor/text.hpp"

namespace ingot::inline INGOT_ABI {

/// The name of a layer or weight. `+` appends text and integers: `name + ".layer" + 3`.
class Name {
 public:
  constexpr Name() = default;
  constexpr Name(const char* text) { chars_.append(text, static_cast<int>(__builtin_strlen(text))); }
  constexpr Name(std::string_view text) { chars_.append(text.data(), static_cast<int>(text.size())); }
  Name(const std::string& text) : Name(std::string_view(text)) {}

  constexpr const char* data() const { return chars_.begin(); }
  constexpr int size() const { return chars_.size(); }
  /// The text, which lasts as long as this name.
  constexpr std::string_view view() const { return {data(), static_cast<std::size_t>(size())}; }
  /// A copy of the text.
  std::string str() const { return std::string(view()); }

  friend constexpr Name operator+(Name left, const Name& right) {
    left.chars_.append(right.data(), right.size());
    return left;
  }
  friend constexpr Name operator+(Name left, const char* right) {
    left.chars_.append(right, static_cast<int>(__builtin_strlen(right)));
    return left;
  }
  friend constexpr Name operator+(Name left, char right) {
    left.chars_.push_back(right);
    return left;
  }
  template <int Number>
  friend constexpr Name operator+(const Name& left, std::integral_constant<int, Number> /*index*/) {
    return left + Number;
  }
  template <std::integral Integer>
  friend constexpr Name operator+(Name left, Integer number) {
    auto magnitude = static_cast<unsigned long long>(number);
    if (number < Integer{0}) {
      left.chars_.push_back('-');
      magnitude = 0 - magnitude;
    }
    unsigned long long place = 1;
    while (magnitude / place >= 10) place *= 10;
    for (; place > 0; place /= 10) left.chars_.push_back(static_cast<char>('0' + magnitude / place % 10));
    return left;
  }

 private:
  List<char> chars_;
};

}  // namespace ingot::inline INGOT_ABI
