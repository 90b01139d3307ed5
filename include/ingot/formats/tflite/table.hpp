// A FlatBuffers table whose fields are verified as they are read.
#pragma once

#include <flatbuffers/flatbuffers.h>

#include <cstdint>
#include <cstring>
#include <limits>
#include <string>
#include <string_view>
#include <vector>

#include "ingot/tensor/error.hpp"

namespace ingot::detail::tflite {

inline void require_intact(bool condition) {
  if (!condition) fail("the file is truncated or damaged: it refers to bytes that it does not have");
}

/// Fields go by their numbers. A table that the file leaves out reads as one with every field at its default.
class Table {
 public:
  Table() = default;

  /// The table that the offset at `place` leads to.
  Table(flatbuffers::Verifier& verifier, const std::uint8_t* place) : verifier_(&verifier) {
    const auto offset = flatbuffers::ReadScalar<flatbuffers::uoffset_t>(place);
    require_intact(offset != 0 && verifier.VerifyFromPointer(place, offset));
    table_ = reinterpret_cast<const flatbuffers::Table*>(place + offset);
    require_intact(table_->VerifyTableStart(verifier));
    verifier.EndTable();
  }

  bool has(int field) const { return table_ != nullptr && table_->CheckField(slot(field)); }

  template <class T>
  T number(int field, T absent = {}) const {
    if (!has(field)) return absent;
    require_intact(table_->VerifyField<T>(*verifier_, slot(field), 1));
    T value;
    std::memcpy(&value, table_->GetAddressOf(slot(field)), sizeof value);
    return flatbuffers::EndianScalar(value);
  }

  Table table(int field) const {
    return leads_on(field) ? Table(*verifier_, table_->GetAddressOf(slot(field))) : Table();
  }

  /// A vector's bytes, or a string.
  template <class T = std::uint8_t>
  std::string_view bytes(int field) const {
    if (!leads_on(field)) return {};
    const auto* items = table_->GetPointer<const flatbuffers::Vector<T>*>(slot(field));
    require_intact(verifier_->VerifyVector(items));
    return {reinterpret_cast<const char*>(items->Data()), items->size() * sizeof(T)};
  }

  template <class T = std::int32_t>
  std::vector<T> numbers(int field) const {
    const std::string_view stored = bytes<T>(field);
    std::vector<T> values(stored.size() / sizeof(T));
    if (!values.empty()) std::memcpy(values.data(), stored.data(), stored.size());
    for (T& value : values) value = flatbuffers::EndianScalar(value);
    return values;
  }

  std::vector<Table> tables(int field) const {
    const std::string_view offsets = bytes<flatbuffers::uoffset_t>(field);
    std::vector<Table> all;
    for (std::size_t i = 0; i < offsets.size(); i += sizeof(flatbuffers::uoffset_t)) {
      all.emplace_back(*verifier_, reinterpret_cast<const std::uint8_t*>(offsets.data() + i));
    }
    return all;
  }

 private:
  static flatbuffers::voffset_t slot(int field) {
    return flatbuffers::FieldIndexToOffset(static_cast<flatbuffers::voffset_t>(field));
  }

  bool leads_on(int field) const {
    require_intact(!has(field) || table_->VerifyOffset(*verifier_, slot(field)));
    return has(field);
  }

  flatbuffers::Verifier* verifier_ = nullptr;
  const flatbuffers::Table* table_ = nullptr;
};

}  // namespace ingot::detail::tflite
