// The header of a .npy file: a Python dictionary of the element type, the order of the axes and the shape.
#pragma once

#include <algorithm>
#include <bit>
#include <charconv>
#include <cstddef>
#include <cstdint>
#include <set>
#include <string>
#include <string_view>
#include <system_error>
#include <vector>

#include "ingot/formats/input_file.hpp"
#include "ingot/tensor/error.hpp"
#include "ingot/tensor/tensor_info.hpp"

namespace ingot::inline INGOT_ABI::detail {

struct NpyType {
  std::string_view code;
  ElementType type;
};

INGOT_HIDDEN inline constexpr NpyType npy_types[] = {
    {"f4", ElementType::f32}, {"f2", ElementType::f16}, {"f8", ElementType::f64}, {"i1", ElementType::i8},
    {"u1", ElementType::u8},  {"i2", ElementType::i16}, {"u2", ElementType::u16}, {"i4", ElementType::i32},
    {"u4", ElementType::u32}, {"i8", ElementType::i64}, {"u8", ElementType::u64}, {"b1", ElementType::boolean}};

struct NpyHeader {
  TensorInfo info = {};
  std::endian byte_order = std::endian::native;
  bool fortran_order = false;
};

/// Parses text such as `{'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }`.
class NpyHeaderParser {
 public:
  NpyHeaderParser(std::string_view text, const InputFile& file) : rest_(text), file_(file) {}

  NpyHeader parse() {
    NpyHeader header;
    std::set<std::string_view> keys;
    parse_list("{", "}", [&] {
      const std::string_view key = quoted();
      keys.insert(key);
      expect(":");
      if (key == "descr") {
        parse_type(header);
      } else if (key == "shape") {
        header.info.shape = shape();
      } else if (key == "fortran_order") {
        header.fortran_order = accept("True");
        if (!header.fortran_order) expect("False");
      } else {
        damaged("it has the unknown key '" + std::string(key) + "'");
      }
    });
    if (keys.size() != 3) damaged("it lacks one of 'descr', 'fortran_order' and 'shape'");
    return header;
  }

 private:
  void parse_type(NpyHeader& header) {
    if (accept("[")) file_.reject("it holds records, not plain numbers");
    const std::string_view description = quoted();
    const std::string_view code = description.substr(description.find_first_of("<>|=") == 0 ? 1 : 0);
    const auto* found = std::ranges::find(npy_types, code, &NpyType::code);
    if (found == std::end(npy_types)) {
      file_.reject("its element type '" + std::string(description) + "' is not supported");
    }
    header.info.type = found->type;
    if (description.starts_with('<')) header.byte_order = std::endian::little;
    if (description.starts_with('>')) header.byte_order = std::endian::big;
  }

  Shape shape() {
    std::vector<std::uint64_t> extents;
    parse_list("(", ")", [&] {
      const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), extents.emplace_back());
      if (error != std::errc{}) damaged("an extent is not a number from 0 to 2^64 - 1");
      rest_.remove_prefix(end - rest_.data());
      accept("L");  // Python 2 marked long integers so.
    });
    return file_.checked_shape(extents, "the array");
  }

  void parse_list(std::string_view open, std::string_view close, auto parse_item) {
    expect(open);
    while (!accept(close)) {
      parse_item();
      if (!accept(",")) {
        expect(close);
        break;
      }
    }
  }

  std::string_view quoted() {
    const std::string_view quote = accept("\"") ? "\"" : "'";
    if (quote == "'") expect(quote);
    const std::string_view text = rest_.substr(0, rest_.find(quote));
    rest_.remove_prefix(text.size());
    expect(quote);
    return text;
  }

  /// Takes the token if it comes next. Leaves no space at the front either way.
  bool accept(std::string_view token) {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  void expect(std::string_view token) {
    if (!accept(token)) damaged("expected " + std::string(token));
  }

  [[noreturn]] void damaged(const std::string& cause) const { file_.reject("its header is damaged: " + cause); }

  std::string_view rest_;
  const InputFile& file_;
};

/// The dictionary for dense values in C order, or nothing if NumPy lacks their type.
inline std::string npy_dictionary(const TensorInfo& info) {
  const auto* found = std::ranges::find(npy_types, info.type, &NpyType::type);
  if (found == std::end(npy_types)) return {};
  const char byte_order = size_of(info.type) == 1 ? '|' : std::endian::native == std::endian::little ? '<' : '>';
  Name text = Name("{'descr': '") + byte_order + found->code + "', 'fortran_order': False, 'shape': (";
  for (int axis = 0; axis < info.shape.rank; ++axis) text = text + (axis > 0 ? ", " : "") + info.shape[axis];
  return (text + (info.shape.rank == 1 ? ",), }" : "), }")).str();
}

}  // namespace ingot::inline INGOT_ABI::detail
