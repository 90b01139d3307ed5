// Writes a chain of elementwise steps as one OpenCL C function. This is the only generated code.
#pragma once

#include <string>
#include <vector>

#include "ingot/tensor/shape.hpp"

namespace ingot::detail::opencl {

struct ChainStep {
  std::string formula;    // An expression over the vectors `a` and, with an operand, `b`. It may set `kept`.
  int input = -1;         // The input of the node that is the operand, if there is one.
  Shape shape = {};       // The operand's shape, which broadcasts to the output's.
  bool reversed = false;  // The operand is `a` and the running value is `b`.
  bool is_bool = false;   // The operand's bytes are read as 0 or 1.
};

struct Chain {
  Shape output = {};
  std::vector<ChainStep> steps = {};
};

/// A list of axes as `strided_offset` takes it.
inline std::string axis_list(const Shape& values, int unused) {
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
      (step.is_bool ? "(global const uchar*)DATA(" : "DATA(") + name + ") + " +
      offset_expression("row", output.first(axis), broadcast_strides(step.shape, output).first(axis));
  if (step.shape.with_rank(output.rank).size(axis, output.rank) == 1) return "(Vector)(float)*(" + row + ")";
  return (step.is_bool ? "load_bools(" : "load_vector(") + row + " + column, count)";
}

/// Defines `epilogue`, and the lists by which a kernel takes its operands and hands them on.
inline std::string epilogue_source(const Chain& chain, int columns) {
  std::string parameters;
  std::string arguments;
  std::string body;
  int operands = 0;
  for (const ChainStep& step : chain.steps) {
    body += step.reversed ? "  b = value;\n" : "  a = value;\n";
    if (step.input >= 0) {
      const std::string name = "operand" + std::to_string(operands++);
      parameters.append(", global const float* ").append(name).append("_buffer, uint ").append(name).append("_offset");
      arguments.append(", ").append(name).append("_buffer, ").append(name).append("_offset");
      body += (step.reversed ? "  a = " : "  b = ") + load_expression(name, step, chain.output, columns) + ";\n";
    }
    body += "  value = " + step.formula + ";\n";
  }
  return "#define OPERAND_PARAMETERS " + parameters + "\n#define OPERAND_ARGUMENTS " + arguments +
         "\nINLINE Vector epilogue(Vector value, int row, int column, int count OPERAND_PARAMETERS) {\n"
         "  Vector a, b, kept;\n" +
         body + "  return value;\n}\n";
}

}  // namespace ingot::detail::opencl
