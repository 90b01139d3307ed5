// A FlatBuffers file, and its tables, whose fields are verified as they are read.
#pragma once

#include <flatbuffers/flatbuffers.h>

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <limits>
#include <string>
#include <string_view>
#include <vector>

#include "ingot/formats/import/checks.hpp"

namespace ingot::inline INGOT_ABI::detail {

inline void require_intact(bool condition) {
  if (!condition) fail("the file is truncated or damaged: it refers to bytes that it does not have");
}

/// Whether a file has the four letters by which FlatBuffers marks a format.
inline bool has_identifier(std::string_view bytes, std::string_view identifier) {
  return bytes.size() >= 8 && bytes.substr(4, 4) == identifier;
}

/// It points into the bytes that it is given, unless they must be copied to be aligned. Its tables point at it.
class FlatFile {
 public:
  explicit FlatFile(std::string_view bytes)
      : copy_(reinterpret_cast<std::uintptr_t>(bytes.data()) % alignof(std::uint32_t) == 0 ? "" : bytes),
        bytes_(copy_.empty() ? bytes : copy_),
        // Large constants and metadata may follow the flatbuffer, which itself is under 2 GB.
        verifier_(start(), std::min<std::size_t>(bytes.size(), std::numeric_limits<std::int32_t>::max() - 1), 64,
                  std::numeric_limits<flatbuffers::uoffset_t>::max()) {}
  FlatFile(const FlatFile&) = delete;
  FlatFile& operator=(const FlatFile&) = delete;

  /// Bytes that go by their place in the file.
  std::string_view part(std::uint64_t offset, std::uint64_t size) const {
    require_intact(offset <= bytes_.size() && size <= bytes_.size() - offset);
    return bytes_.substr(offset, size);
  }

 private:
  friend class FlatTable;

  const std::uint8_t* start() const { return reinterpret_cast<const std::uint8_t*>(bytes_.data()); }

  /// Where the offset at `place` leads.
  const std::uint8_t* follow(const std::uint8_t* place) {
    const auto offset = flatbuffers::ReadScalar<flatbuffers::uoffset_t>(place);
    require_intact(offset != 0 && verifier_.VerifyFromPointer(place, offset));
    return place + offset;
  }

  /// Any number of offsets may lead to the same list, so a small file could unfold into far more than memory holds.
  void count_copy(std::size_t bytes) {
    copied_ += bytes;
    if (copied_ / 32 > bytes_.size()) fail("the file is damaged: it refers to the same parts over and over");
  }

  std::string copy_;
  std::string_view bytes_;
  flatbuffers::Verifier verifier_;
  std::uint64_t copied_ = 0;
};

/// Fields go by their numbers. A table that the file leaves out reads as one with every field at its default.
class FlatTable {
 public:
  FlatTable() = default;

  /// The root of a file that has an identifier.
  explicit FlatTable(FlatFile& file) : FlatTable(file, file.start()) {}

  bool has(int field) const { return table_ != nullptr && table_->CheckField(slot(field)); }

  template <class T>
  T number(int field, T absent = {}) const {
    if (!has(field)) return absent;
    require_intact(table_->VerifyField<T>(file_->verifier_, slot(field), 1));
    T value;
    std::memcpy(&value, table_->GetAddressOf(slot(field)), sizeof value);
    return flatbuffers::EndianScalar(value);
  }

  FlatTable table(int field) const {
    return leads_on(field) ? FlatTable(*file_, table_->GetAddressOf(slot(field))) : FlatTable();
  }

  /// A vector's bytes, or a string.
  template <class T = std::uint8_t>
  std::string_view bytes(int field) const {
    if (!leads_on(field)) return {};
    const auto* items = table_->GetPointer<const flatbuffers::Vector<T>*>(slot(field));
    require_intact(file_->verifier_.VerifyVector(items));
    return {reinterpret_cast<const char*>(items->Data()), items->size() * sizeof(T)};
  }

  template <class T = std::int32_t>
  std::vector<T> numbers(int field) const {
    const std::string_view stored = bytes<T>(field);
    if (stored.empty()) return {};
    file_->count_copy(stored.size());
    std::vector<T> values(stored.size() / sizeof(T));
    std::memcpy(values.data(), stored.data(), stored.size());
    for (T& value : values) value = flatbuffers::EndianScalar(value);
    return values;
  }

  std::string name(int field) const { return leads_on(field) ? name_at(table_->GetAddressOf(slot(field))) : ""; }

  std::vector<std::string> names(int field) const {
    std::vector<std::string> all;
    for (const std::uint8_t* place : places(field)) all.push_back(name_at(place));
    return all;
  }

  std::vector<FlatTable> tables(int field) const {
    std::vector<FlatTable> all;
    for (const std::uint8_t* place : places(field)) all.push_back({*file_, place});
    return all;
  }

 private:
  /// The table that the offset at `place` leads to.
  FlatTable(FlatFile& file, const std::uint8_t* place)
      : file_(&file), table_(reinterpret_cast<const flatbuffers::Table*>(file.follow(place))) {
    require_intact(table_->VerifyTableStart(file.verifier_));
    file.verifier_.EndTable();
  }

  /// Where each offset of a list lies.
  std::vector<const std::uint8_t*> places(int field) const {
    const std::string_view offsets = bytes<flatbuffers::uoffset_t>(field);
    std::vector<const std::uint8_t*> all;
    for (std::size_t i = 0; i < offsets.size(); i += sizeof(flatbuffers::uoffset_t)) {
      file_->count_copy(sizeof(FlatTable));
      all.push_back(reinterpret_cast<const std::uint8_t*>(offsets.data() + i));
    }
    return all;
  }

  std::string name_at(const std::uint8_t* place) const {
    const auto* letters = reinterpret_cast<const flatbuffers::Vector<char>*>(file_->follow(place));
    require_intact(file_->verifier_.VerifyVector(letters));
    const std::string_view text(letters->data(), letters->size());
    require_name(text);
    file_->count_copy(text.size());
    return std::string(text);
  }

  static flatbuffers::voffset_t slot(int field) {
    return flatbuffers::FieldIndexToOffset(static_cast<flatbuffers::voffset_t>(field));
  }

  bool leads_on(int field) const {
    require_intact(!has(field) || table_->VerifyOffset(file_->verifier_, slot(field)));
    return has(field);
  }

  FlatFile* file_ = nullptr;
  const flatbuffers::Table* table_ = nullptr;
};

}  // namespace ingot::inline INGOT_ABI::detail
