// Writes a chain of elementwise steps as one OpenCL C function. This is the only generated code.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ingot/backends/opencl/lowering/launch.hpp"

namespace ingot::inline INGOT_ABI::detail::opencl {

struct ChainStep {
  std::string formula;  // An expression over the vectors `a` and, with an operand, `b`. It may set `kept`.
  std::optional<Argument> operand = {};
  Shape shape = {};             // The operand's shape, which broadcasts to the output's.
  bool reversed = false;        // The operand is `a` and the running value is `b`.
  bool is_table = false;        // The operand is not loaded: the formula reads its ints from `table`.
  bool only_saturates = false;  // As storing does, so the last step of a chain can be left out.

  /// Whether the operand lies among the kernel's constants. A large one is kept once for all that read it.
  bool is_pooled() const {
    return operand && operand->contents &&
           (operand->kind == Argument::Kind::constant || operand->contents.bytes().size() <= 1 << 16);
  }
};

/// A node's tensors, and the steps between its head and its output.
struct Chain {
  Shape output = {};
  std::vector<ChainStep> steps = {};
  Argument result = {};
  std::vector<Argument> inputs = {};
  bool integer = false;           // The kernel's vectors are of ints.
  std::string_view helpers = {};  // The OpenCL C that the formulas call.

  const Argument& input(int index) const { return inputs.at(index); }
};

/// A type's name in kernels/storage.hpp.
inline std::string storage_name(ElementType type) {
  return name_of(type == ElementType::boolean ? ElementType::u8 : type);
}

/// A list of axes as `strided_offset` takes it.
inline std::string axis_list(const Shape& values, int unused) {
  static_assert(max_rank <= 6, "the kernels take six axes");
  std::string text = "((int8)(";
  for (int i = 1; i <= 8; ++i) text += std::to_string(i <= values.rank ? values[-i] : unused) + (i < 8 ? ", " : "))");
  return text;
}

/// The offset of the `index`-th element of `extents`. Axes that run on in memory are merged, which saves divisions.
inline std::string offset_expression(const std::string& index, const Shape& extents, const Shape& strides) {
  Shape merged_extents;
  Shape merged_strides;
  for (int axis = 0; axis < extents.rank; ++axis) {
    if (extents[axis] == 1) continue;
    if (merged_extents.rank > 0 && merged_strides[-1] == std::int64_t{strides[axis]} * extents[axis]) {
      merged_extents[-1] *= extents[axis];
      merged_strides[-1] = strides[axis];
    } else {
      merged_extents.push_back(extents[axis]);
      merged_strides.push_back(strides[axis]);
    }
  }
  if (merged_extents.rank == 0) return "0";
  if (merged_extents.rank == 1) return index + " * " + std::to_string(merged_strides[0]);
  return "strided_offset(" + index + ", " + axis_list(merged_extents, 1) + ", " + axis_list(merged_strides, 0) + ")";
}

/// The first of the trailing axes that together make a row of `columns` elements.
constexpr int first_column_axis(const Shape& shape, int columns) {
  int axis = shape.rank;
  while (shape.size(axis, shape.rank) < columns) --axis;
  return axis;
}

/// Reads the vector at `row` and `column` of the output from a tensor that, along a row, is dense or repeats.
inline std::string load_expression(const std::string& name, const ChainStep& step, const Shape& output, int columns) {
  const int axis = first_column_axis(output, columns);
  const std::string row =
      "DATA(" + name + ") + " +
      offset_expression("row", output.first(axis), broadcast_strides(step.shape, output).first(axis));
  const std::string type = storage_name(step.operand->type);
  if (step.shape.with_rank(output.rank).size(axis, output.rank) == 1) return "scalar_" + type + "(*(" + row + "))";
  return "load_" + type + "(" + row + " + column, count)";
}

/// A kernel has a chain for each convolution that it computes, and so up to three stages.
inline std::string operand_name(std::size_t step, int stage) {
  return "operand" + std::to_string(stage) + "_" + std::to_string(step);
}

/// Defines `epilogue`, `later_epilogue` or `last_epilogue`, and the lists by which a kernel takes its operands and
/// hands them on. A result that `is_kept` goes to local memory, where nothing saturates it.
inline std::string epilogue_source(const Chain& chain, int columns, int stage, bool is_kept) {
  constexpr const char* functions[] = {"epilogue", "later_epilogue", "last_epilogue"};
  constexpr const char* lists[] = {"FIRST", "LATER", "LAST"};
  std::string parameters;
  std::string arguments;
  std::string body;
  for (std::size_t i = 0; i < chain.steps.size(); ++i) {
    const ChainStep& step = chain.steps[i];
    if (step.only_saturates && i + 1 == chain.steps.size() && !is_kept) break;
    const std::string name = operand_name(i, stage);
    if (step.operand && !step.is_pooled()) {
      parameters.append(", global const ").append(storage_name(step.operand->type)).append("* ");
      parameters.append(name).append("_buffer, uint ").append(name).append("_offset");
      arguments.append(", ").append(name).append("_buffer, ").append(name).append("_offset");
    }
    body += step.reversed ? "  b = value;\n" : "  a = value;\n";
    if (step.is_table) {
      body += "  table = DATA(" + name + ");\n";
    } else if (step.operand) {
      body += (step.reversed ? "  a = " : "  b = ") + load_expression(name, step, chain.output, columns) + ";\n";
    }
    body += "  value = " + step.formula + ";\n";
  }
  const std::string list = lists[stage];
  return "#define " + list + "_PARAMETERS " + parameters + "\n#define " + list + "_ARGUMENTS " + arguments +
         "\nINLINE Vector " + functions[stage] + "(Vector value, int row, int column, int count CONSTANTS_PARAMETER " +
         list + "_PARAMETERS) {\n  Vector a, b, kept;\n  global const int* table;\n" + body + "  return value;\n}\n";
}

}  // namespace ingot::inline INGOT_ABI::detail::opencl
