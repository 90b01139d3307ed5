// Turns a block into the bytes of a .tosa file.
#pragma once

#include <flatbuffers/flatbuffers.h>

#include <bit>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <type_traits>
#include <vector>

#include "ingot/formats/tosa/block.hpp"

namespace ingot::inline INGOT_ABI::detail::tosa {

static_assert(std::endian::native == std::endian::little, "the values in a .tosa file are little-endian");

class Encoder {
 public:
  explicit Encoder(const Block& block) : block_(block) { out_.ForceDefaults(true); }

  std::string encode() {
    require_room();
    for (const BlockTensor& tensor : block_.tensors) names_.push_back(out_.CreateString(tensor.name).Union());
    const Offset main = out_.CreateString("main").Union();
    const Offset region = table({link(RegionField::name, main), link(RegionField::blocks, list({whole_block(main)}))});
    const Offset version = table({number(VersionField::major_number, 1), number(VersionField::minor_number, 0),
                                  number(VersionField::patch_number, 0), number(VersionField::draft, false)});
    out_.Finish(table({link(GraphField::version, version), link(GraphField::regions, list({region}))}), "TOSA");
    return {reinterpret_cast<const char*>(out_.GetBufferPointer()), out_.GetSize()};
  }

 private:
  using Offset = flatbuffers::Offset<void>;
  /// Adds one field to the open table. All that a table points at must be written before it opens.
  using Field = std::function<void()>;

  /// FlatBuffers only asserts its limit.
  void require_room() const {
    constexpr std::size_t overhead = 256;
    std::size_t size = overhead * block_.operations.size();
    for (const Operation& operation : block_.operations) size += sizeof(Offset) * operation.inputs.size();
    for (const BlockTensor& tensor : block_.tensors)
      size += overhead + tensor.name.size() + tensor.values.bytes().size();
    if (size >= std::size_t{1} << 31U)
      fail("the constants take " + std::to_string(size) + " bytes, and the limit is 2 GB");
  }

  static flatbuffers::voffset_t slot(int field) {
    return flatbuffers::FieldIndexToOffset(static_cast<flatbuffers::voffset_t>(field));
  }

  Field link(int field, Offset target) {
    return [this, field, target] { out_.AddOffset(slot(field), target); };
  }

  template <class T>
  Field number(int field, T value) {
    using Stored = std::conditional_t<sizeof(T) == 1, std::uint8_t, std::uint32_t>;
    return [this, field, value] { out_.AddElement(slot(field), static_cast<Stored>(value), Stored{}); };
  }

  Offset table(const std::vector<Field>& fields) {
    const auto start = out_.StartTable();
    for (const Field& field : fields) field();
    return {out_.EndTable(start)};
  }

  Offset list(const std::vector<Offset>& items) { return out_.CreateVector(items).Union(); }

  Offset data(std::span<const std::byte> bytes) {
    out_.ForceVectorAlignment(bytes.size(), 1, 8);
    return out_.CreateVector(reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size()).Union();
  }

  Offset names(const std::vector<int>& ids) {
    std::vector<Offset> all;
    all.reserve(ids.size());
    for (const int id : ids) all.push_back(names_[id]);
    return list(all);
  }

  Field attribute(int field, const std::vector<std::int32_t>& values) {
    return link(field, out_.CreateVector(values).Union());
  }
  Field attribute(int field, const std::vector<std::uint8_t>& bytes) {
    return link(field, data(std::as_bytes(std::span(bytes))));
  }
  Field attribute(int field, const auto& value) { return number(field, value); }

  Offset operation(const Operation& given) {
    std::vector<Field> fields;
    // In version 1.0 a CAST has no attributes.
    if (given.code != Code::cast) {
      visit_fields(given.code, given.attributes,
                   [&](int field, const auto& value) { fields.push_back(attribute(field, value)); });
    }
    return table({number(OperatorField::code, given.code),
                  number(OperatorField::attributes_kind, static_cast<std::uint8_t>(given.code)),
                  link(OperatorField::attributes, table(fields)), link(OperatorField::inputs, names(given.inputs)),
                  link(OperatorField::outputs, names(given.outputs))});
  }

  Offset whole_block(Offset name) {
    std::vector<Offset> tensors;
    std::vector<Offset> shapes;
    std::vector<Offset> operations;
    for (int id = 0; id < std::ssize(block_.tensors); ++id) {
      const BlockTensor& tensor = block_.tensors[id];
      const auto& [type, shape] = tensor.info;
      const Offset values = data(tensor.values.bytes());
      if (tensor.is_shape) {
        shapes.push_back(table(
            {link(ShapeField::name, names_[id]), number(ShapeField::rank, shape[0]), link(ShapeField::data, values)}));
      } else {
        tensors.push_back(table({link(TensorField::name, names_[id]),
                                 attribute(TensorField::shape, std::vector<std::int32_t>(shape.begin(), shape.end())),
                                 number(TensorField::type, stored_type_of(type)), link(TensorField::data, values)}));
      }
      if (tensor.values)
        operations.push_back(operation({tensor.is_shape ? Code::const_shape : Code::constant, {}, {id}}));
    }
    for (const Operation& next : block_.operations) operations.push_back(operation(next));
    return table({link(BlockField::name, name), link(BlockField::operators, list(operations)),
                  link(BlockField::tensors, list(tensors)), link(BlockField::inputs, names(block_.inputs)),
                  link(BlockField::outputs, names(block_.outputs)), link(BlockField::shapes, list(shapes))});
  }

  const Block& block_;
  flatbuffers::FlatBufferBuilder out_;
  std::vector<Offset> names_;
};

inline std::string encode(const Block& block) { return Encoder(block).encode(); }

}  // namespace ingot::inline INGOT_ABI::detail::tosa
