// Turns the bytes of a .tosa file into a block, and verifies every offset, name and size on the way.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "ingot/formats/import/flat_table.hpp"
#include "ingot/formats/raw_values.hpp"
#include "ingot/formats/tosa/block.hpp"

namespace ingot::inline INGOT_ABI::detail::tosa {

class Decoder {
 public:
  /// The bytes must have the format's identifier.
  explicit Decoder(std::string_view bytes) : file_(bytes) {}

  Block decode() {
    const FlatTable graph(file_);
    require_version(graph.table(GraphField::version));
    const FlatTable region = main_of(graph.tables(GraphField::regions), "region");
    const FlatTable block = main_of(region.tables(RegionField::blocks), "block");
    for (const FlatTable& tensor : block.tables(BlockField::tensors)) add_tensor(tensor);
    for (const FlatTable& shape : block.tables(BlockField::shapes)) add_shape(shape);
    block_.inputs = ids(block, BlockField::inputs);
    block_.outputs = ids(block, BlockField::outputs);
    const std::vector<FlatTable> operations = block.tables(BlockField::operators);
    require_at_most(operations.size(), max_nodes, "nodes");
    for (const FlatTable& operation : operations) add_operation(operation);
    sort_operations();
    return std::move(block_);
  }

 private:
  struct Stored {
    StoredType type = StoredType::none;
    std::string_view data;
  };

  /// Later minor versions keep the numbers of 1.0, and their new operators are refused one by one.
  static void require_version(const FlatTable& version) {
    const int major_number = version.number(VersionField::major_number, -1);
    if (major_number == 1) return;
    // Old files left out a major number of 0.
    fail("it has TOSA version " + std::to_string(std::max(major_number, 0)) + "." +
         std::to_string(std::max(version.number(VersionField::minor_number, 0), 0)) + ", and only version 1 is read");
  }

  static FlatTable main_of(const std::vector<FlatTable>& all, const std::string& what) {
    for (const FlatTable& table : all) {
      if (all.size() == 1 || table.bytes(RegionField::name) == "main") return table;
    }
    fail("it has no " + what + " named 'main'");
  }

  void add(BlockTensor tensor, const Stored& stored) {
    if (!ids_.emplace(tensor.name, static_cast<int>(block_.tensors.size())).second) {
      fail("two tensors are named '" + tensor.name + "'");
    }
    block_.tensors.push_back(std::move(tensor));
    stored_.push_back(stored);
  }

  void add_tensor(const FlatTable& table) {
    BlockTensor tensor{table.name(TensorField::name)};
    const std::string what = "tensor '" + tensor.name + "'";
    Stored stored{StoredType{table.number<std::uint32_t>(TensorField::type)}, table.bytes(TensorField::data)};
    const auto* known = std::ranges::find(stored_types, stored.type, &std::pair<StoredType, ElementType>::first);
    if (known == std::end(stored_types) || table.number<std::uint32_t>(TensorField::scale_type) != 0) {
      fail(what + " has element type " + std::to_string(static_cast<std::uint32_t>(stored.type)) +
           "; only bool, integers, f16, bf16 and f32 are read, with no block scales");
    }
    if (table.number<std::uint8_t>(TensorField::variable) != 0) fail(what + " is a variable, which is not supported");
    const std::vector<std::int32_t> extents = table.numbers(TensorField::shape);
    if (extents.size() > max_rank) fail(what + " has more than 6 axes");
    tensor.info.type = known->second;
    for (const int extent : extents) tensor.info.shape.push_back(extent);
    tensor.has_rank = table.number<std::uint8_t>(TensorField::unranked) == 0;
    if (const auto size = table.number<std::uint64_t>(TensorField::size); size > 0 && stored.data.empty()) {
      stored.data = file_.part(table.number<std::uint64_t>(TensorField::offset), size);
    }
    add(std::move(tensor), stored);
  }

  void add_shape(const FlatTable& table) {
    const int rank =
        static_cast<int>(std::min<std::uint32_t>(table.number<std::uint32_t>(ShapeField::rank), 1U << 20U));
    add({.name = table.name(ShapeField::name), .info = {ElementType::i64, {rank}}, .is_shape = true},
        {StoredType::i64, table.bytes(ShapeField::data)});
  }

  /// The tensors that a list of strings names.
  std::vector<int> ids(const FlatTable& table, int field) const {
    std::vector<int> all;
    for (const std::string& name : table.names(field)) {
      const auto found = ids_.find(name);
      if (found == ids_.end()) fail("it refers to a tensor '" + name + "', which it does not declare");
      all.push_back(found->second);
    }
    return all;
  }

  template <class T>
  static void read_attribute(const FlatTable& table, int field, T& value) {
    if constexpr (std::is_same_v<T, bool>) {
      value = table.number<std::uint8_t>(field) != 0;
    } else if constexpr (std::is_scalar_v<T>) {
      value = static_cast<T>(table.number<std::int32_t>(field));
    } else {
      value = table.numbers<typename T::value_type>(field);
    }
  }

  void add_operation(const FlatTable& table) {
    Operation operation{Code{table.number<std::uint32_t>(OperatorField::code)}, ids(table, OperatorField::inputs),
                        ids(table, OperatorField::outputs)};
    if (operation.code == Code::constant || operation.code == Code::const_shape) {
      for (const int id : operation.outputs) read_values(block_.tensors[id], stored_[id]);
      return;
    }
    const std::uint32_t kind = table.number<std::uint8_t>(OperatorField::attributes_kind);
    const FlatTable attributes = table.table(OperatorField::attributes);
    visit_fields(operation.code, operation.attributes, [&](int field, auto& value) {
      if (kind != 0 && Code{kind} != operation.code) {
        fail("a " + name_of(operation.code) + " has the attributes of " + name_of(Code{kind}));
      }
      read_attribute(attributes, field, value);
    });
    block_.operations.push_back(std::move(operation));
  }

  /// Writers pad the data, so it may be longer than the values. i4 and i48 are packed.
  void read_values(BlockTensor& tensor, const Stored& stored) {
    const std::string what = "constant '" + tensor.name + "'";
    if (tensor.values) fail(what + " is defined twice");
    if (!within_limits(tensor.info.shape)) fail(what + " has an open extent, or over 2^30 elements");
    const std::size_t count = tensor.info.size();
    const std::size_t needed = stored.type == StoredType::i4    ? (count + 1) / 2
                               : stored.type == StoredType::i48 ? 6 * count
                                                                : tensor.info.bytes();
    if (stored.data.size() < needed) {
      fail(what + " is shorter than its shape: " + to_name(tensor.info).str() + " needs " + std::to_string(needed) +
           " bytes, not " + std::to_string(stored.data.size()));
    }
    constant_bytes_ += tensor.info.bytes();
    require_at_most(constant_bytes_, max_constant_bytes, "bytes of constants");
    tensor.values = stored.type == StoredType::i4    ? from_nibbles(tensor.info.shape, stored.data)
                    : stored.type == StoredType::i48 ? from_six_bytes(tensor.info, stored.data)
                                                     : from_bytes(tensor.info, stored.data);
  }

  static TensorData from_six_bytes(const TensorInfo& info, std::string_view bytes) {
    TensorData tensor(info);
    auto* values = tensor.output_ref().as<std::int64_t>();
    for (std::size_t i = 0; i < info.size(); ++i) {
      std::int64_t value = 0;
      std::memcpy(&value, bytes.data() + 6 * i, 6);
      values[i] = value << 16 >> 16;
    }
    return tensor;
  }

  /// Puts each operation after those that it reads from, and otherwise keeps the file's order.
  void sort_operations() {
    std::vector<Operation> unsorted = std::exchange(block_.operations, {});
    std::vector<int> sources(block_.tensors.size(), 0);
    for (std::size_t id = 0; id < sources.size(); ++id) sources[id] = block_.tensors[id].values ? 1 : 0;
    for (const int id : block_.inputs) ++sources[id];
    std::vector<std::vector<int>> readers(sources.size());
    std::vector<int> awaited(unsorted.size(), 0);
    std::set<int> ready;
    for (int i = 0; i < std::ssize(unsorted); ++i) {
      for (const int id : unsorted[i].inputs) {
        readers[id].push_back(i);
        if (sources[id] == 0) ++awaited[i];
      }
      if (awaited[i] == 0) ready.insert(i);
    }
    for (const Operation& operation : unsorted) {
      for (const int id : operation.outputs) ++sources[id];
    }
    for (const int id : block_.outputs) require_one_source(id, sources[id]);
    for (int id = 0; id < std::ssize(sources); ++id) {
      if (sources[id] > 0 || !readers[id].empty()) require_one_source(id, sources[id]);
    }
    while (!ready.empty()) {
      block_.operations.push_back(std::move(unsorted[ready.extract(ready.begin()).value()]));
      for (const int id : block_.operations.back().outputs) {
        for (const int reader : readers[id]) {
          if (--awaited[reader] == 0) ready.insert(reader);
        }
      }
    }
    if (block_.operations.size() != unsorted.size()) fail("its operators form a cycle");
  }

  void require_one_source(int id, int count) const {
    if (count == 1) return;
    fail("tensor '" + block_.tensors[id].name +
         (count == 0 ? "' is read, but nothing computes it" : "' is defined twice"));
  }

  FlatFile file_;
  std::uint64_t constant_bytes_ = 0;
  Block block_;
  std::vector<Stored> stored_;
  std::map<std::string, int> ids_;
};

inline Block decode(std::string_view bytes) {
  if (!has_identifier(bytes, "TOSA")) fail("it is not a TOSA file");
  return Decoder(bytes).decode();
}

}  // namespace ingot::inline INGOT_ABI::detail::tosa
