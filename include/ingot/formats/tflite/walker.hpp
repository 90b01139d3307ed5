// Imports a subgraph's operators in order, and notes each one that cannot be imported.
#pragma once

#include <algorithm>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "ingot/formats/import/unsupported.hpp"
#include "ingot/formats/tflite/builtin_names.hpp"
#include "ingot/formats/tflite/operands.hpp"
#include "ingot/formats/tflite/operators/arithmetic.hpp"
#include "ingot/formats/tflite/operators/control.hpp"
#include "ingot/formats/tflite/operators/detection.hpp"
#include "ingot/formats/tflite/operators/movement.hpp"
#include "ingot/formats/tflite/operators/products.hpp"
#include "ingot/formats/tflite/operators/random.hpp"
#include "ingot/formats/tflite/operators/recurrent.hpp"
#include "ingot/formats/tflite/operators/resizes.hpp"
#include "ingot/formats/tflite/operators/selections.hpp"
#include "ingot/formats/tflite/operators/shapes.hpp"
#include "ingot/formats/tflite/operators/slices.hpp"
#include "ingot/formats/tflite/operators/spectra.hpp"
#include "ingot/formats/tflite/operators/suppression.hpp"
#include "ingot/formats/tflite/operators/variables.hpp"
#include "ingot/formats/tflite/operators/windows.hpp"

namespace ingot::inline INGOT_ABI::detail::tflite {

INGOT_HIDDEN inline constexpr std::span<const Operator> operator_tables[] = {
    arithmetic_operators, control_operators,   detection_operators,   movement_operators,  product_operators,
    random_operators,     recurrent_operators, resize_operators,      selection_operators, shape_operators,
    slice_operators,      spectrum_operators,  suppression_operators, variable_operators,  window_operators};

/// In the order of their names.
inline std::vector<Operator> all_operators() {
  std::vector<Operator> all;
  for (const auto table : operator_tables) all.insert(all.end(), table.begin(), table.end());
  std::ranges::sort(all, {}, &Operator::name);
  return all;
}

inline std::string operator_name(const StoredOperator& stored) {
  if (stored.code == custom_code) return stored.custom_name;
  return stored.code < std::ssize(builtin_names) ? builtin_names[stored.code]
                                                 : "operator " + std::to_string(stored.code);
}

inline const Operator* find_operator(std::string_view name) {
  for (const std::span<const Operator> table : operator_tables) {
    const auto found = std::ranges::find(table, name, &Operator::name);
    if (found != table.end()) return &*found;
  }
  return nullptr;
}

class Walker {
 public:
  Walker(const File& file, ModelBuilder& model) : file_(file), model_(model) {}

  /// Gives the outputs, or throws one error that lists every operator at fault.
  Nodes import_main(const StoredSubgraph& subgraph, const Nodes& inputs) {
    Nodes outputs = import_subgraph(subgraph, inputs);
    unsupported_.fail_if_any();
    variables_.add_states();
    return outputs;
  }

 private:
  /// Stands for an output of an operator that could not be imported.
  INGOT_HIDDEN static constexpr NodeId lost = -2;

  /// Thrown where what went wrong has been noted already.
  struct Noted {};

  struct Frame {
    const StoredSubgraph& subgraph;
    Nodes nodes;  // By tensor.
  };

  Nodes import_subgraph(const StoredSubgraph& subgraph, const Nodes& inputs) {
    Frame frame{subgraph, Nodes(subgraph.tensors.size(), absent)};
    for (std::size_t i = 0; i < inputs.size(); ++i) frame.nodes[subgraph.inputs[i]] = inputs[i];
    for (const StoredOperator& stored : subgraph.operators) visit(frame, stored);
    return nodes_of(frame, subgraph.outputs);
  }

  Nodes import_nested(int index, Nodes inputs) {
    const StoredSubgraph& subgraph = file_.subgraph(index);
    nested_operators_ += 1 + subgraph.operators.size();
    nested_tensors_ += subgraph.tensors.size() + subgraph.outputs.size();
    for (const StoredOperator& stored : subgraph.operators) nested_tensors_ += stored.inputs.size();
    if (depth_ >= max_nesting) fail("its subgraphs nest too deeply, or one calls itself");
    require_at_most(nested_operators_, max_nodes, "nodes, once loops are unrolled");
    require_at_most(nested_tensors_, max_edges, "inputs of nodes, once loops are unrolled");
    if (inputs.size() != subgraph.inputs.size() || std::ranges::count(inputs, absent) > 0) {
      fail("the number of inputs does not fit subgraph " + std::to_string(index));
    }
    for (std::size_t i = 0; i < inputs.size(); ++i) {  // A loop carries reals, and 8-bit layers need their integers.
      const StoredTensor& tensor = subgraph.tensors[subgraph.inputs[i]];
      if (!is_quantised(tensor) || !model_.graph().is<Carried>(inputs[i])) continue;
      inputs[i] = from_stored(model_, tensor, to_stored(model_, tensor, inputs[i]));
    }
    const int faults = faults_;
    Nodes outputs = import_subgraph(subgraph, inputs);
    if (faults_ != faults) throw Noted{};
    return outputs;
  }

  Nodes nodes_of(const Frame& frame, const std::vector<std::int32_t>& tensors, bool skips_variables = false) {
    Nodes nodes;
    for (const int index : tensors) {
      nodes.push_back(index < 0 ? absent : frame.nodes[index]);
      if (index < 0 || nodes.back() != absent) continue;
      const StoredTensor& tensor = frame.subgraph.tensors[index];
      if (!tensor.is_variable) {
        if (!constants_.contains(&tensor)) constants_.emplace(&tensor, add_constant(model_, frame.subgraph, tensor));
        nodes.back() = constants_.at(&tensor);
      } else if (!skips_variables) {
        nodes.back() = from_stored(model_, tensor, variables_.read(tensor, to_shape(tensor.extents)));
      }
    }
    return nodes;
  }

  void visit(Frame& frame, const StoredOperator& stored) {
    // Operators have no names, so each goes by that of its first output.
    std::string label = stored.outputs.empty() ? "" : frame.subgraph.tensors[stored.outputs[0]].name;
    if (label.empty()) label = "operator " + std::to_string(&stored - frame.subgraph.operators.data());
    model_.set_label(label);
    ++depth_;
    const bool imported = try_import(frame, stored, label);
    --depth_;
    if (imported) return;
    ++faults_;
    for (const int output : stored.outputs) frame.nodes[output] = stand_in(frame.subgraph.tensors[output]);
  }

  bool try_import(Frame& frame, const StoredOperator& stored, const std::string& label) {
    const std::string name = operator_name(stored);
    const Operator* known = find_operator(name);
    if (known == nullptr) {
      unsupported_.add(name, label, stored.code == custom_code ? "unknown custom operator" : "");
      return false;
    }
    try {
      import_operator(frame, stored, *known);
      return true;
    } catch (const Error& error) {
      unsupported_.add(name, label, error.what());
      return false;
    } catch (const Noted&) {
      return false;
    }
  }

  void import_operator(Frame& frame, const StoredOperator& stored, const Operator& known) {
    if (stored.outputs.empty() && known.has_outputs) fail("it has no output");
    for (const int index : stored.inputs) {
      if (index >= 0 && frame.subgraph.tensors[index].type == complex_type && !known.takes_complex) {
        fail("it is not implemented for complex numbers");
      }
    }
    if (known.options.type != 0 && stored.options_type != 0 && stored.options_type != known.options.type) {
      fail("its options are those of another operator");
    }
    require_scales_of(frame.subgraph, stored, known.name);
    Call call(model_, variables_, frame.subgraph, stored, known.options,
              nodes_of(frame, stored.inputs, known.has_states),
              [this](int index, const Nodes& inputs) { return import_nested(index, inputs); });
    if (std::ranges::count(call.inputs(), lost) > 0) throw Noted{};
    read_as_kernels_do(call, known.name);
    const Nodes outputs = known.import(call);
    call.require_all_options_read();
    if (outputs.size() != stored.outputs.size()) fail("it must have " + std::to_string(outputs.size()) + " outputs");
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      const StoredTensor& tensor = frame.subgraph.tensors[stored.outputs[i]];
      const ElementType computed = model_.type(checked(outputs[i]));
      const bool is_index = !is_opaque(tensor) && is_integer(type_of(tensor)) && is_integer(computed);
      if (is_real(computed) && known_type(tensor) == ElementType::i32 && !tensor.quantisation.scales.empty()) {
        fail("a quantised output of 32 bits is not implemented");
      }
      const StoredTensor& computed_on =
          ignores_scales(known.name) && is_like(tensor, call.output()) ? call.output() : tensor;
      frame.nodes[stored.outputs[i]] = is_index || is_quantised(tensor)
                                           ? from_stored(model_, tensor, to_stored(model_, computed_on, outputs[i]))
                                           : outputs[i];
    }
  }

  /// Some writers give plain bytes the scale 0. That is a fault only where an operator needs them quantised.
  static void require_scales_of(const StoredSubgraph& subgraph, const StoredOperator& stored, std::string_view name) {
    std::vector<const StoredTensor*> tensors;
    for (const auto* list : {&stored.inputs, &stored.outputs}) {
      for (const int index : *list) {
        if (index >= 0 && !is_opaque(subgraph.tensors[index])) tensors.push_back(&subgraph.tensors[index]);
      }
    }
    const bool needs_scales =
        name.ends_with("QUANTIZE") ||
        std::ranges::any_of(tensors, [](const StoredTensor* tensor) { return is_quantised(*tensor); });
    for (const StoredTensor* tensor : tensors) {
      if (!needs_scales || name == "CAST" || !is_byte(type_of(*tensor)) || !tensor->quantisation.block.empty())
        continue;
      if (tensor->quantisation.scales.empty()) fail("tensor '" + tensor->name + "' has no scale");
      require_scales(*tensor);
    }
  }

  static NodeId checked(NodeId id) {
    if (id < 0) fail("an input is missing");
    return id;
  }

  /// A node of the declared shape lets the operators that follow be checked too. Integers may be needed as values.
  NodeId stand_in(const StoredTensor& tensor) {
    if ((known_type(tensor) != ElementType::f32 && !is_quantised(tensor)) || tensor.extents.size() > max_rank)
      return lost;
    const Shape shape = to_shape(tensor.extents);
    bool is_open = may_change(tensor, 0) && !model_.pool().empty();  // Else it is a batch of 1.
    for (int axis = 1; axis < shape.rank; ++axis) is_open = is_open || may_change(tensor, axis);
    return is_open || check_extents(shape) != nullptr ? lost : model_.add_input(tensor.name, {ElementType::f32, shape});
  }

  const File& file_;
  ModelBuilder& model_;
  Variables variables_{model_};
  Unsupported unsupported_;
  std::map<const StoredTensor*, NodeId> constants_;
  int depth_ = 0;
  int faults_ = 0;
  std::uint64_t nested_operators_ = 0;
  std::uint64_t nested_tensors_ = 0;
};

}  // namespace ingot::inline INGOT_ABI::detail::tflite
