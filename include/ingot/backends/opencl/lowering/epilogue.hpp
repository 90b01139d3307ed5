// Writes a chain of elementwise steps as one OpenCL C function. This is the only generated code.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ingot/backends/opencl/lowering/launch.hpp"
#include "ingot/backends/opencl/lowering/numbers.hpp"

namespace ingot::inline INGOT_ABI::detail::opencl {

struct ChainStep {
  std::string formula;  // An expression over the vectors `a` and, with an operand, `b`. It may set `kept`.
  std::optional<Argument> operand = {};
  OpenShape shape = {};         // The operand's shape, which broadcasts to the output's.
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
  OpenShape output = {};
  std::vector<ChainStep> steps = {};
  Argument result = {};
  std::vector<Argument> inputs = {};
  bool integer = false;                // The kernel's vectors are of ints.
  std::string_view helpers = {};       // The OpenCL C that the formulas call.
  std::vector<OpenShape> shapes = {};  // Of the inputs.
  FormulaPool* formulas = nullptr;     // Of the open extents in the node's layer.
  bool longs = false;                  // Its ints have 64 bits.

  /// Of a kernel that only moves values or applies the steps. Few GPUs have vectors of longs.
  int most_lanes() const { return longs ? 1 : 4; }
  const Argument& input(int index) const { return inputs.at(index); }
  const OpenShape& shape(int index) const { return shapes.at(index); }
  Amount amount(int code) const { return {formulas, Extent::of_code(code)}; }
};

/// A type's name in kernels/storage.hpp.
inline std::string storage_name(ElementType type) {
  return name_of(type == ElementType::boolean ? ElementType::u8 : type);
}

/// The first of the trailing axes that together make a row of `columns` elements.
inline int first_column_axis(const OpenShape& shape, const Amount& columns) {
  int axis = shape.rank();
  while (axis > 0 && shape.size_from(axis) != columns) --axis;
  return axis;
}

/// Reads the vector at `row` and `column` of the output from a tensor that, along a row, is dense or repeats. Where a
/// row is one open axis, only a run may tell which.
inline std::string load_expression(const std::string& name, const ChainStep& step, const OpenShape& output,
                                   const Amount& columns, Numbers& numbers) {
  const int axis = first_column_axis(output, columns);
  const OpenShape strides = strides_over(step.shape, output);
  const std::string row = "DATA(" + name + ") + " + numbers.offset("row", output.first(axis), strides.first(axis));
  const std::string type = storage_name(step.operand->type);
  const Amount own = step.shape.with_rank(output.rank()).size_from(axis);
  if (own == 1) return "scalar_" + type + "(*(" + row + "))";
  if (own == columns || !own.is_open()) return "load_" + type + "(" + row + " + column, count)";
  const std::string stride = numbers.text(strides[-1]);
  return "gather_" + type + "(" + row + " + column * " + stride + ", " + stride + ", count)";
}

/// A kernel has a chain for each convolution that it computes, and so up to three stages.
inline std::string operand_name(std::size_t step, int stage) {
  return "operand" + std::to_string(stage) + "_" + std::to_string(step);
}

/// Defines `epilogue`, `later_epilogue` or `last_epilogue`, and the lists by which a kernel takes its operands and
/// hands them on. A result that `is_kept` goes to local memory, where nothing saturates it.
inline std::string epilogue_source(const Chain& chain, const Amount& columns, int stage, bool is_kept,
                                   Numbers& numbers) {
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
      body +=
          (step.reversed ? "  a = " : "  b = ") + load_expression(name, step, chain.output, columns, numbers) + ";\n";
    }
    body += "  value = " + step.formula + ";\n";
  }
  const std::string list = lists[stage];
  return "#define " + list + "_PARAMETERS " + parameters + "\n#define " + list + "_ARGUMENTS " + arguments +
         "\nINLINE Vector " + functions[stage] + "(Vector value, int row, int column, int count CONSTANTS_PARAMETER " +
         list + "_PARAMETERS) {\n  Vector a, b, kept;\n  global const int* table;\n" + body + "  return value;\n}\n";
}

}  // namespace ingot::inline INGOT_ABI::detail::opencl
