// A block under construction, and the handle on one of its tensors in which the mappings are written.
#pragma once

#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "ingot/backends/reference/reference.hpp"
#include "ingot/formats/tosa/block.hpp"
#include "ingot/formats/tosa/level.hpp"
#include "ingot/formats/tosa/mapping/range.hpp"

namespace ingot::inline INGOT_ABI::detail::tosa {

class BlockBuilder;

struct Term {
  BlockBuilder* builder = nullptr;
  int id = 0;

  // These return copies, as adding a tensor moves the others.
  TensorInfo info() const;
  /// Empty unless it is a constant.
  TensorData values() const;
  Shape shape() const { return info().shape; }
  ElementType type() const { return info().type; }
};

using Terms = std::vector<Term>;

class BlockBuilder {
 public:
  const BlockTensor& operator[](int id) const { return block_.tensors[id]; }

  /// Names the tensors that are added from now on.
  void set_label(std::string label) { label_ = std::move(label); }

  Term add_input(const std::string& name, const TensorInfo& info) {
    block_.inputs.push_back(add({name, info}).id);
    return {this, block_.inputs.back()};
  }

  /// An output is a tensor of its own that an operator computes.
  void add_output(const std::string& name, Term term) {
    if (term.values() || holds(block_.inputs, term.id) || holds(block_.outputs, term.id)) {
      term = emit(Code::identity, {term}, term.info());
    }
    block_.tensors[term.id].name = name;
    block_.outputs.push_back(term.id);
  }

  /// Small constants, such as zero points and shapes, are shared.
  Term constant(const TensorData& values, bool is_shape = false) {
    constexpr std::size_t small = 96;
    const auto bytes = values.bytes();
    if (bytes.size() > small) return add({label_, values.info(), values});
    std::string key = to_name(values.info()).str() + (is_shape ? "s" : "t");
    for (const std::byte byte : bytes) key += static_cast<char>(byte);
    const auto [entry, is_new] = shared_.try_emplace(key);
    if (is_new) entry->second = add({is_shape ? "shape" : "constant", values.info(), values, is_shape}).id;
    return {this, entry->second};
  }

  Term emit(Code code, const Terms& inputs, const TensorInfo& result, const Attributes& attributes = {}) {
    if (!within_limits(result.shape)) fail("a step would give " + to_name(result).str() + ", over 2^30 elements");
    const Term output = add({label_, result});
    Operation operation{code, {}, {output.id}, attributes};
    for (const Term input : inputs) operation.inputs.push_back(input.id);
    require_level(block_, operation);
    block_.operations.push_back(std::move(operation));
    return output;
  }

  /// The block without what no output needs, and with distinct names. Inputs and outputs have the first claim on one.
  Block finish() {
    Block result;
    std::vector<int> renumbered(block_.tensors.size(), -1);
    std::set<std::string> taken;
    std::map<std::string, int> uses;
    const auto keep = [&](std::vector<int> ids) {
      for (int& id : ids) {
        if (renumbered[id] < 0) {
          renumbered[id] = static_cast<int>(result.tensors.size());
          std::string& name = result.tensors.emplace_back(block_.tensors[id]).name;
          for (const std::string stem = name; !taken.insert(name).second;)
            name = stem + "." + std::to_string(++uses[stem]);
        }
        id = renumbered[id];
      }
      return ids;
    };
    result.inputs = keep(block_.inputs);
    result.outputs = keep(block_.outputs);
    for (const Operation& operation : needed_operations()) {
      result.operations.push_back(
          {operation.code, keep(operation.inputs), keep(operation.outputs), operation.attributes});
    }
    return result;
  }

 private:
  static bool holds(const std::vector<int>& ids, int id) { return std::ranges::find(ids, id) != ids.end(); }

  Term add(BlockTensor tensor) {
    block_.tensors.push_back(std::move(tensor));
    return {this, static_cast<int>(block_.tensors.size()) - 1};
  }

  std::vector<Operation> needed_operations() const {
    std::set<int> read(block_.outputs.begin(), block_.outputs.end());
    std::vector<Operation> needed;
    for (std::size_t left = block_.operations.size(); left > 0; --left) {
      const Operation& operation = block_.operations[left - 1];
      if (!read.contains(operation.outputs[0])) continue;
      read.insert(operation.inputs.begin(), operation.inputs.end());
      needed.push_back(operation);
    }
    std::ranges::reverse(needed);
    return needed;
  }

  Block block_;
  std::string label_;
  std::map<std::string, int> shared_;
};

inline TensorInfo Term::info() const { return (*builder)[id].info; }
inline TensorData Term::values() const { return (*builder)[id].values; }

inline Term emit(Code code, const Terms& inputs, const TensorInfo& result, const Attributes& attributes = {}) {
  return inputs[0].builder->emit(code, inputs, result, attributes);
}

/// A tensor whose element `i` is `value(i)`, converted as by `Cast`.
TensorData tabulated(const TensorInfo& info, const auto& value) {
  TensorData values(info);
  const OutputRef out = values.output_ref();
  for (int i = 0, size = static_cast<int>(info.size()); i < size; ++i) reference::store_real(out, i, value(i));
  return values;
}

/// A constant in the same block as `beside`.
Term constant(Term beside, const TensorInfo& info, const auto& value) {
  return beside.builder->constant(tabulated(info, value));
}

inline Term filled(Term beside, const TensorInfo& info, double value) {
  return constant(beside, info, [value](int /*index*/) { return value; });
}

/// One element of the type and rank of `like`.
inline Term scalar(Term like, double value) {
  return filled(like, {like.type(), Shape::filled(like.shape().rank, 1)}, value);
}

/// The form in which operators take a zero point or a padding value.
inline Term single(Term like, double value = 0) { return filled(like, {like.type(), {1}}, value); }

Term shape_operand(Term beside, const auto& numbers) {
  const std::vector<std::int64_t> wide(numbers.begin(), numbers.end());
  return beside.builder->constant(TensorData({static_cast<int>(wide.size())}, wide), true);
}

/// A layer, as its mapping sees it.
struct Site {
  Terms inputs = {};
  InputInfos infos = {};  ///< As the graph has them. See `carried_as`.
  TensorInfo output = {};
  std::vector<TensorData> constants = {};  ///< The graph's values of the inputs, where they are constant.
  std::vector<Range> ranges = {};          ///< Those of the graph's inputs.
  bool may_wrap = false;                   ///< Whether an exact result may lie beyond i32.

  Term operator[](int index) const { return inputs[index]; }
};

/// The type in which the block holds a tensor of the graph. u8 is held as i8, less 128, and i64 as i32.
constexpr ElementType carried_as(ElementType type) {
  return type == ElementType::u8 ? ElementType::i8 : type == ElementType::i64 ? ElementType::i32 : type;
}

/// What is taken from a value to carry it.
constexpr int carry_offset(ElementType type) { return type == ElementType::u8 ? 128 : 0; }

}  // namespace ingot::inline INGOT_ABI::detail::tosa
