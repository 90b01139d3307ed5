// The container of a GGUF file: its keys, and its tensors.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstring>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "ingot/formats/import/checks.hpp"
#include "ingot/formats/raw_values.hpp"
#include "ingot/layers/blocks/block_type.hpp"
#include "ingot/layers/descriptor.hpp"

namespace ingot::inline INGOT_ABI {
namespace detail::gguf {

/// Reads little-endian values, and checks each length.
struct Cursor {
  std::string_view rest;

  std::string_view take(std::uint64_t count, std::uint64_t each = 1) {
    if (count > rest.size() / each) fail("the file is truncated or damaged: its header runs past its end");
    return std::exchange(rest, rest.substr(count * each)).substr(0, count * each);
  }
  template <class T = std::uint64_t>
  T number() {
    T value;
    take(sizeof value).copy(reinterpret_cast<char*>(&value), sizeof value);
    return value;
  }
  std::string_view text() { return take(number()); }
};

enum class ValueType : std::uint32_t { u8, i8, u16, i16, u32, i32, f32, boolean, text, list, u64, i64, f64 };

/// One value, or a list of them.
struct Entry {
  ValueType type = ValueType::u8;
  bool is_list = false;
  std::uint64_t count = 1;
  Cursor values = {};

  static Entry read(Cursor& cursor) {
    constexpr int sizes[] = {1, 1, 2, 2, 4, 4, 4, 1, 0, 0, 8, 8, 8};
    Entry entry{cursor.number<ValueType>()};
    if (entry.type == ValueType::list) entry = {cursor.number<ValueType>(), true, cursor.number()};
    if (entry.type == ValueType::list || entry.type > ValueType::f64)
      fail("the file is damaged: a key has no known type");
    entry.values = cursor;
    if (entry.type != ValueType::text) cursor.take(entry.count, sizes[static_cast<int>(entry.type)]);
    require_at_most(entry.count, 1 << 24, "values of one key");
    for (std::uint64_t i = 0; entry.type == ValueType::text && i < entry.count; ++i) cursor.text();
    return entry;
  }

  double next_number() {
    switch (type) {
      case ValueType::i8: return values.number<std::int8_t>();
      case ValueType::u16: return values.number<std::uint16_t>();
      case ValueType::i16: return values.number<std::int16_t>();
      case ValueType::u32: return values.number<std::uint32_t>();
      case ValueType::i32: return values.number<std::int32_t>();
      case ValueType::f32: return values.number<float>();
      case ValueType::u64: return static_cast<double>(values.number<std::uint64_t>());
      case ValueType::i64: return static_cast<double>(values.number<std::int64_t>());
      case ValueType::f64: return values.number<double>();
      default: return values.number<std::uint8_t>();
    }
  }
};

struct TensorType {
  std::uint32_t code = 0;
  const char* name = "";
  std::optional<ElementType> element = {};  ///< It is u8 for blocks, and nothing for a type that is not read.
  std::optional<BlockType> blocks = {};
};

inline TensorType tensor_type(std::uint32_t code) {
  using enum ElementType;
  const TensorType types[] = {{0, "F32", f32},
                              {1, "F16", f16},
                              {30, "BF16", bf16},
                              {2, "Q4_0", u8, BlockType::q4_0},
                              {3, "Q4_1", u8, BlockType::q4_1},
                              {6, "Q5_0", u8, BlockType::q5_0},
                              {7, "Q5_1", u8, BlockType::q5_1},
                              {8, "Q8_0", u8, BlockType::q8_0},
                              {12, "Q4_K", u8, BlockType::q4_k},
                              {13, "Q5_K", u8, BlockType::q5_k},
                              {14, "Q6_K", u8, BlockType::q6_k},
                              {20, "IQ4_NL", u8, BlockType::iq4_nl},
                              {9, "Q8_1"},
                              {10, "Q2_K"},
                              {11, "Q3_K"},
                              {15, "Q8_K"},
                              {16, "IQ2_XXS"},
                              {17, "IQ2_XS"},
                              {18, "IQ3_XXS"},
                              {19, "IQ1_S"},
                              {21, "IQ3_S"},
                              {22, "IQ2_S"},
                              {23, "IQ4_XS"},
                              {24, "I8"},
                              {25, "I16"},
                              {26, "I32"},
                              {27, "I64"},
                              {28, "F64"},
                              {29, "IQ1_M"},
                              {34, "TQ1_0"},
                              {35, "TQ2_0"},
                              {39, "MXFP4"},
                              {40, "NVFP4"},
                              {41, "Q1_0"},
                              {42, "Q2_0"},
                              {43, "F8_E4M3"}};
  const TensorType* found = std::ranges::find(types, code, &TensorType::code);
  return found != std::end(types) ? *found : TensorType{code};
}

struct Tensor {
  Shape shape = {};  ///< Outermost first, and in values.
  TensorType type = {};
  std::uint64_t offset = 0;

  TensorInfo stored() const {
    Shape own = shape;
    if (type.blocks)
      own[-1] = to_extent(std::int64_t{own[-1]} / traits_of(*type.blocks).values * traits_of(*type.blocks).bytes);
    return {*type.element, own};
  }
};

}  // namespace detail::gguf

/// The keys of a GGUF file, such as those of its tokenizer. It refers to the bytes that it is given, and keeps any
/// `mapping` that they lie in.
class GgufKeys {
 public:
  /// Throws `Error` unless the bytes start with whole keys of version 2 or 3.
  explicit GgufKeys(std::string_view bytes, std::shared_ptr<const detail::FileMapping> mapping = {})
      : cursor_{bytes}, mapping_(std::move(mapping)) {
    constexpr std::uint64_t most = 1 << 16;
    if (cursor_.take(4) != "GGUF") detail::fail("it is not a GGUF file");
    const auto version = cursor_.number<std::uint32_t>();
    if (version != 0 && version % most == 0)
      detail::fail("it is a big-endian GGUF file, and only little-endian ones are read");
    if (version != 2 && version != 3)
      detail::fail("it is GGUF version " + std::to_string(version) + ", and only 2 and 3 are read");
    tensor_count_ = cursor_.number();
    std::uint64_t keys = cursor_.number();
    detail::require_at_most(std::max(keys, tensor_count_), most, "keys or tensors");
    for (; keys > 0; --keys) {
      const std::string_view name = next_name();
      if (!entries_.emplace(name, detail::gguf::Entry::read(cursor_)).second) reject(name, "stands twice");
    }
  }

  /// Whether the file has this key.
  bool has(std::string_view key) const { return entries_.contains(key); }

  /// These throw `Error` if the key is missing or has another kind of value.
  double number(std::string_view key) const { return entry(key, false, false).next_number(); }
  /// As `number`, for a string.
  std::string_view text(std::string_view key) const { return entry(key, true, false).values.text(); }
  /// As `number`, for a list of them.
  std::vector<double> numbers(std::string_view key) const {
    detail::gguf::Entry list = entry(key, false, true);
    std::vector<double> all(list.count);
    for (double& one : all) one = list.next_number();
    return all;
  }
  /// As `number`, for a list of strings.
  std::vector<std::string_view> texts(std::string_view key) const {
    detail::gguf::Entry list = entry(key, true, true);
    std::vector<std::string_view> all(list.count);
    for (std::string_view& one : all) one = list.values.text();
    return all;
  }

 protected:
  [[noreturn]] static void reject(std::string_view key, std::string_view cause) {
    detail::fail(detail::joined({"the key '", key, "' ", cause}));
  }
  std::string_view next_name() {
    const std::string_view name = cursor_.text();
    detail::require_at_most(name.size(), detail::max_name_bytes, "bytes in a name");
    return name;
  }

  detail::gguf::Cursor cursor_;
  std::shared_ptr<const detail::FileMapping> mapping_;
  std::uint64_t tensor_count_ = 0;

 private:
  detail::gguf::Entry entry(std::string_view key, bool is_text, bool is_list) const {
    const auto found = entries_.find(key);
    if (found == entries_.end()) reject(key, "is missing");
    if ((found->second.type == detail::gguf::ValueType::text) == is_text && found->second.is_list == is_list)
      return found->second;
    reject(key, is_list   ? (is_text ? "must be a list of texts" : "must be a list of numbers")
                : is_text ? "must be a text"
                          : "must be a number");
  }

  std::map<std::string_view, detail::gguf::Entry> entries_;
};

namespace detail::gguf {

class File : public GgufKeys {
 public:
  /// Tensors refer to a `mapping` of these bytes, and without one they are copied.
  File(std::string_view bytes, std::shared_ptr<const FileMapping> mapping)
      : GgufKeys(bytes, std::move(mapping)), data_(bytes) {}

  /// A whole number from 1 up.
  int count(const std::string& key, std::optional<int> otherwise = {}) const {
    if (otherwise && !has(key)) return *otherwise;
    const double value = number(key);
    if (value >= 1 && value <= max_elements && value == static_cast<int>(value)) return static_cast<int>(value);
    reject(key, "must be a whole number from 1 to 2^30");
  }
  double positive(const std::string& key, std::optional<double> otherwise = {}) const {
    const double value = otherwise && !has(key) ? *otherwise : number(key);
    if (value > 0 && value < 1e38) return value;
    reject(key, "must be positive and finite");
  }

  /// Reads the list that follows the keys, and checks that each tensor has bytes of its own in the file.
  void read_tensors() {
    for (std::uint64_t i = 0; i < tensor_count_; ++i) {
      const std::string name(next_name());
      if (!tensors.emplace(name, next_tensor(name)).second) fail("two tensors are named '" + name + "'");
    }
    const unsigned unit = count("general.alignment", 32);
    if (!std::has_single_bit(unit)) reject("general.alignment", "must be a power of two");
    data_.remove_prefix(std::min(data_.size(), round_up(data_.size() - cursor_.rest.size(), unit)));
    std::multimap<std::uint64_t, const std::string*> by_offset;
    for (const auto& [name, tensor] : tensors) by_offset.emplace(tensor.offset, &name);
    for (std::uint64_t end = 0; const auto& [offset, name] : by_offset) {
      if (offset < end || offset % unit != 0)
        fail("the file is damaged: tensor '" + *name + "' overlaps another, or is not aligned");
      end = offset + tensors.at(*name).stored().bytes();
      if (offset > data_.size() || end > data_.size())
        fail("the file is truncated: it ends before tensor '" + *name + "' does");
    }
  }

  TensorData values_of(const Tensor& tensor) const {
    const TensorInfo info = tensor.stored();
    const std::string_view bytes = data_.substr(tensor.offset);
    const bool is_aligned = reinterpret_cast<std::uintptr_t>(bytes.data()) % size_of(info.type) == 0;
    return mapping_ && is_aligned ? TensorData::borrow(info, bytes.data(), mapping_) : from_bytes(info, bytes);
  }

  std::map<std::string, Tensor> tensors;

 private:
  Tensor next_tensor(const std::string& name) {
    const std::string what = "tensor '" + name + "' ";
    const auto rank = cursor_.number<std::uint32_t>();
    if (rank < 1 || rank > 4) fail("the file is damaged: " + what + "has " + std::to_string(rank) + " axes");
    Tensor tensor{Shape::filled(static_cast<int>(rank), 0)};
    for (int axis = tensor.shape.rank - 1; axis >= 0; --axis)
      tensor.shape[axis] = static_cast<int>(std::min<std::uint64_t>(cursor_.number(), max_elements + 1));
    tensor.type = tensor_type(cursor_.number<std::uint32_t>());
    tensor.offset = cursor_.number();
    if (!tensor.type.element) {
      fail(what + "has the type " + (*tensor.type.name != '\0' ? tensor.type.name : std::to_string(tensor.type.code)) +
           ", which is not supported; convert the model to one such as Q4_0, Q4_K_M or Q8_0");
    }
    const ElementType element = *tensor.type.element;
    if (size_of(element) == 2 && rank == 2 && tensor.shape[1] % 32 == 0 && tensor.shape.size() <= max_elements / 2) {
      tensor.type.element = ElementType::u8;
      tensor.type.blocks = element == ElementType::f16 ? BlockType::f16 : BlockType::bf16;
    }
    if (!within_limits(tensor.shape) || !within_limits(tensor.stored().shape))
      fail(what + "has over 2^30 elements or bytes");
    if (tensor.type.blocks && tensor.shape[-1] % traits_of(*tensor.type.blocks).values != 0) {
      fail("the file is damaged: the rows of " + what + "are not whole blocks of " + tensor.type.name);
    }
    return tensor;
  }

  std::string_view data_;
};

}  // namespace detail::gguf
}  // namespace ingot::inline INGOT_ABI
