// The few ways of reading Protocol Buffers fields that ONNX needs, on protozero.
#pragma once

#include <cstdint>
#include <protozero/pbf_reader.hpp>
#include <string_view>
#include <type_traits>
#include <vector>

#include "ingot/tensor/abi.hpp"

namespace ingot::inline INGOT_ABI::detail::onnx {

/// Walks the fields of a message. Damage, a field of the wrong wire type included, throws `protozero::exception`.
class Fields {
 public:
  explicit Fields(std::string_view message) : reader_(message.data(), message.size()) {}

  bool next() { return reader_.next(); }
  std::uint32_t number() const { return reader_.tag(); }
  void skip() { reader_.skip(); }

  /// A string, bytes or a nested message.
  std::string_view bytes() {
    require(protozero::pbf_wire_type::length_delimited);
    const protozero::data_view view = reader_.get_view();
    return {view.data(), view.size()};
  }

  /// One number. Integers of every width are read as `std::int64_t`.
  template <class T = std::int64_t>
  T scalar() {
    if constexpr (std::is_same_v<T, float>) {
      require(protozero::pbf_wire_type::fixed32);
      return reader_.get_float();
    } else if constexpr (std::is_same_v<T, double>) {
      require(protozero::pbf_wire_type::fixed64);
      return reader_.get_double();
    } else {
      require(protozero::pbf_wire_type::varint);
      return reader_.get_int64();
    }
  }

  /// Adds to a repeated field, which writers may or may not pack.
  template <class T>
  void append_to(std::vector<T>& list) {
    const auto append = [&](const auto& packed) {
      for (const T value : packed) list.push_back(value);
    };
    if (reader_.wire_type() != protozero::pbf_wire_type::length_delimited) {
      list.push_back(scalar<T>());
    } else if constexpr (std::is_same_v<T, float>) {
      append(reader_.get_packed_float());
    } else if constexpr (std::is_same_v<T, double>) {
      append(reader_.get_packed_double());
    } else {
      append(reader_.get_packed_int64());
    }
  }

 private:
  void require(protozero::pbf_wire_type type) const {
    if (reader_.wire_type() != type) throw protozero::unknown_pbf_wire_type_exception();
  }

  protozero::pbf_reader reader_;
};

}  // namespace ingot::inline INGOT_ABI::detail::onnx
