// Reads an input's shape or number as it is written on a command line or in CMake: NAME=1x3x224x224, or NAME=16000.
#pragma once

#include <algorithm>
#include <charconv>
#include <functional>
#include <locale>
#include <map>
#include <sstream>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "ingot/tensor/error.hpp"
#include "ingot/tensor/tensor_info.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// The name may hold any character. "NAME=" is a scalar.
inline std::pair<std::string, Shape> parse_named_shape(std::string_view text) {
  const auto reject = [text](const std::string& cause) { fail("'" + std::string(text) + "' " + cause); };
  const std::size_t equals = text.rfind('=');
  if (equals == std::string_view::npos) reject("must be an input's name and its shape, such as image=1x3x224x224");
  const std::string_view extents = text.substr(equals + 1);
  Shape shape;
  for (std::size_t begin = 0; !extents.empty() && begin <= extents.size();) {
    const std::size_t end = std::min(extents.find('x', begin), extents.size());
    int extent = -1;
    const char* const stop = std::from_chars(extents.data() + begin, extents.data() + end, extent).ptr;
    if (stop != extents.data() + end || extent < 0) reject("must end in extents, such as =1x3x224x224");
    if (shape.rank == max_rank) reject("has more than " + std::to_string(max_rank) + " axes");
    shape.push_back(extent);
    begin = end + 1;
  }
  if (!within_limits(shape)) reject("has more than " + std::to_string(max_elements) + " elements");
  return {std::string(text.substr(0, equals)), shape};
}

/// Of two shapes for one name, the later counts.
inline std::map<std::string, Shape, std::less<>> parse_named_shapes(const std::vector<std::string>& texts) {
  std::map<std::string, Shape, std::less<>> shapes;
  for (const std::string& text : texts) {
    const auto [name, shape] = parse_named_shape(text);
    shapes.insert_or_assign(name, shape);
  }
  return shapes;
}

inline std::pair<std::string, double> parse_named_number(std::string_view text) {
  const std::size_t equals = text.rfind('=');
  std::istringstream digits(std::string(equals == std::string_view::npos ? "" : text.substr(equals + 1)));
  digits.imbue(std::locale::classic());
  double number = 0;
  if (!(digits >> number) || !digits.eof()) {
    fail("'" + std::string(text) + "' must be an input's name and a number, such as rate=16000");
  }
  return {std::string(text.substr(0, equals)), number};
}

inline std::map<std::string, double, std::less<>> parse_named_numbers(const std::vector<std::string>& texts) {
  std::map<std::string, double, std::less<>> numbers;
  for (const std::string& text : texts) {
    const auto [name, number] = parse_named_number(text);
    numbers.insert_or_assign(name, number);
  }
  return numbers;
}

}  // namespace ingot::inline INGOT_ABI::detail
