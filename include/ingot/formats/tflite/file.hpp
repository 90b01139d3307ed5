// The parts of a TFLite file that the reader needs, with every index in them checked.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "ingot/formats/import/checks.hpp"
#include "ingot/formats/import/flat_table.hpp"
#include "ingot/formats/tflite/sparsity.hpp"

namespace ingot::inline INGOT_ABI::detail::tflite {

struct Quantisation {
  std::vector<float> scales = {};
  std::vector<std::int64_t> zero_points = {};
  int axis = 0;
  /// With a scale for each block: the blocks' extents along the last axes, and the tensors of scales and zero points.
  std::vector<std::int32_t> block = {};
  int block_scales = -1;
  int block_zero_points = -1;
};

struct StoredTensor {
  std::string name = {};
  int type = 0;
  std::vector<std::int32_t> extents = {};
  std::vector<std::int32_t> signature = {};  ///< The extents, with -1 for those that may change. It may be empty.
  std::string_view data = {};
  Quantisation quantisation = {};
  bool is_variable = false;
  Sparsity sparsity = {};
  const char* unreadable = nullptr;  ///< How it is stored, if that is a way which the reader does not know.
};

struct StoredOperator {
  int code = 0;
  std::string custom_name = {};
  std::vector<std::int32_t> inputs = {};  ///< -1 stands for one that is left out.
  std::vector<std::int32_t> outputs = {};
  std::vector<std::int32_t> intermediates = {};  ///< Tensors that only give scales and zero points.
  int options_type = 0;  ///< Those of the format's second union of options count from `second_options`.
  FlatTable options = {};
  std::string_view custom_options = {};
};

INGOT_HIDDEN inline constexpr int second_options = 256;

struct StoredSubgraph {
  std::vector<StoredTensor> tensors = {};
  std::vector<StoredOperator> operators = {};
  std::vector<std::int32_t> inputs = {};
  std::vector<std::int32_t> outputs = {};
};

inline void require_index(std::int64_t index, std::size_t count, const std::string& user, const std::string& what) {
  if (index >= 0 && std::cmp_less(index, count)) return;
  fail(user + " refers to " + what + " " + std::to_string(index) + ", which is out of range: there are " +
       std::to_string(count));
}

/// It points into the bytes that it is given.
class File {
 public:
  explicit File(std::string_view bytes, const std::string& signature = "") : file_(bytes) {
    if (!has_identifier(bytes, "TFL3")) fail("it is not a TFLite file");
    const FlatTable model(file_);
    if (const auto version = model.number<std::uint32_t>(0); version != 3) {
      fail("its schema has version " + std::to_string(version) + ", and only version 3 is known");
    }
    codes_ = model.tables(1);
    for (const FlatTable& buffer : model.tables(4)) buffers_.push_back(inside_or_after(buffer, 0, 1));
    for (const FlatTable& subgraph : model.tables(2)) subgraphs_.push_back(read_subgraph(subgraph));
    if (subgraphs_.empty()) fail("it has no graph");
    choose_signature(model.tables(7), signature);
  }

  const StoredSubgraph& subgraph(int index) const {
    require_index(index, subgraphs_.size(), "it", "subgraph");
    return subgraphs_[index];
  }
  int subgraph_count() const { return static_cast<int>(subgraphs_.size()); }
  int main_subgraph() const { return main_; }

  /// The signature's name for a tensor of the main subgraph, or else its own.
  std::string input_name(int tensor) const { return name_in(0, tensor); }
  std::string output_name(int tensor) const { return name_in(1, tensor); }

 private:
  /// Bytes that are either a field, or lie after the flatbuffer at an offset, which a size follows.
  std::string_view inside_or_after(const FlatTable& table, int field, int offset_field) const {
    const auto offset = table.number<std::uint64_t>(offset_field);
    const auto size = table.number<std::uint64_t>(offset_field + 1);
    return offset <= 1 ? table.bytes(field) : file_.part(offset, size);
  }

  StoredTensor read_tensor(const FlatTable& table) const {
    const FlatTable quantisation = table.table(4);
    StoredTensor tensor{.name = table.name(3),
                        .type = table.number<std::uint8_t>(1),
                        .extents = table.numbers(0),
                        .signature = table.numbers(7),
                        .quantisation = {quantisation.numbers<float>(2), quantisation.numbers<std::int64_t>(3),
                                         quantisation.number<std::int32_t>(6)},
                        .is_variable = table.number<std::uint8_t>(5) != 0,
                        .sparsity = Sparsity::read(table.table(6))};
    if (const auto buffer = table.number<std::uint32_t>(2); buffer != 0) {
      require_index(buffer, buffers_.size(), "tensor '" + tensor.name + "'", "buffer");
      tensor.data = buffers_[buffer];
    }
    constexpr int blockwise = 2;
    if (const int details = quantisation.number<std::uint8_t>(4); details == blockwise) {
      const FlatTable blocks = quantisation.table(5);
      tensor.quantisation = {.block = blocks.numbers(3),
                             .block_scales = blocks.number<std::int32_t>(0),
                             .block_zero_points = blocks.number<std::int32_t>(1)};
      if (tensor.quantisation.block.empty()) tensor.quantisation.block.push_back(blocks.number<std::int32_t>(2));
    } else if (details != 0) {
      tensor.unreadable = "with custom or multi-axis quantisation";
    }
    if (table.number<std::uint32_t>(10) != 0) tensor.unreadable = "in another file";
    return tensor;
  }

  StoredOperator read_operator(const FlatTable& table, std::size_t tensors, const std::string& name) const {
    const auto index = table.number<std::uint32_t>(0);
    require_index(index, codes_.size(), name, "operator code");
    const FlatTable& code = codes_[index];
    const int second_type = table.number<std::uint8_t>(11);
    // Older files have the code in a byte, and newer ones in both fields as far as it fits.
    StoredOperator stored{
        .code = std::max<int>(code.number<std::uint8_t>(0), code.number<std::int32_t>(3)),
        .custom_name = code.name(1),
        .inputs = table.numbers(1),
        .outputs = table.numbers(2),
        .intermediates = table.numbers(8),
        .options_type = second_type != 0 ? second_options + second_type : table.number<std::uint8_t>(3),
        .options = table.table(second_type != 0 ? 12 : 4),
        .custom_options = inside_or_after(table, 5, 9)};
    for (const int input : stored.inputs) {
      if (input != -1) require_index(input, tensors, name, "tensor index");
    }
    for (const int output : stored.outputs) require_index(output, tensors, name, "tensor index");
    for (const int inner : stored.intermediates) require_index(inner, tensors, name, "tensor index");
    return stored;
  }

  StoredSubgraph read_subgraph(const FlatTable& table) const {
    StoredSubgraph subgraph{.inputs = table.numbers(1), .outputs = table.numbers(2)};
    for (const FlatTable& tensor : table.tables(0)) subgraph.tensors.push_back(read_tensor(tensor));
    const std::size_t count = subgraph.tensors.size();
    const std::vector<FlatTable> operators = table.tables(3);
    require_at_most(operators.size(), max_nodes, "nodes");
    for (const FlatTable& stored : operators) {
      subgraph.operators.push_back(
          read_operator(stored, count, "operator " + std::to_string(subgraph.operators.size())));
    }
    for (const int input : subgraph.inputs) require_index(input, count, "an input", "tensor index");
    for (const int output : subgraph.outputs) require_index(output, count, "an output", "tensor index");
    return subgraph;
  }

  /// If none is wanted, takes the one named "serving_default", or else the first.
  void choose_signature(const std::vector<FlatTable>& signatures, const std::string& wanted) {
    std::vector<std::string> names;
    names.reserve(signatures.size());
    for (const FlatTable& one : signatures) names.push_back(one.name(2));
    const auto found = std::ranges::find(names, wanted.empty() ? "serving_default" : wanted);
    if (found == names.end() && !wanted.empty()) reject_name("signature", wanted, names);
    if (signatures.empty()) return;
    const FlatTable& signature = signatures[found == names.end() ? 0 : found - names.begin()];
    main_ = signature.number<std::int32_t>(4);
    require_index(main_, subgraphs_.size(), "the signature", "subgraph");
    for (const int field : {0, 1}) {
      for (const FlatTable& port : signature.tables(field)) {
        port_names_[field].emplace(port.number<std::int32_t>(1), port.name(0));
      }
    }
  }

  std::string name_in(int field, int tensor) const {
    const auto found = port_names_[field].find(tensor);
    return found != port_names_[field].end() ? found->second : subgraphs_[main_].tensors[tensor].name;
  }

  FlatFile file_;
  std::vector<FlatTable> codes_;
  std::vector<std::string_view> buffers_;
  std::vector<StoredSubgraph> subgraphs_;
  std::array<std::map<int, std::string>, 2> port_names_;  // The signature's inputs and outputs, by tensor.
  int main_ = 0;
};

}  // namespace ingot::inline INGOT_ABI::detail::tflite
