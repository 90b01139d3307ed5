// The builder function that records each layer, with its template arguments: `conv2d<{.filters = 8}>`.
#pragma once

#include <string>

#include "ingot/formats/cpp/enumerators.hpp"
#include "ingot/formats/cpp/literals.hpp"
#include "ingot/layers/layer.hpp"

namespace ingot::inline INGOT_ABI::detail::cpp {

/// A descriptor as designated initialisers, without the fields that have their default.
template <class L>
class Fields {
 public:
  explicit Fields(const L& layer, const L& defaults = {}) : layer_(layer), rebuilt_(defaults) {}

  template <class T>
  Fields& add(const char* name, T L::* field) {
    const std::string value = literal(layer_.*field);
    if (value != literal(rebuilt_.*field)) text_ += (text_.empty() ? "." : ", .") + (name + (" = " + value));
    rebuilt_.*field = layer_.*field;
    return *this;
  }

  std::string given_to(const std::string& function) const { return function + "<" + listed(function) + ">"; }

  std::string listed(const std::string& function) const {
    const L copy = layer_;  // It is unequal to the layer if a field is NaN.
    if (rebuilt_ != layer_ && copy == layer_) fail("the C++ writer lacks a field of the layer " + function);
    return "{" + text_ + "}";
  }

 private:
  L layer_;
  L rebuilt_;
  std::string text_;
};

inline std::string function_of(const Fill& layer) {
  return Fields(layer).add("shape", &Fill::shape).add("value", &Fill::value).add("type", &Fill::type).given_to("fill");
}

inline std::string function_of(const Iota& layer) {
  return Fields(layer).add("count", &Iota::count).add("type", &Iota::type).given_to("iota");
}

inline std::string function_of(const Conv2d& layer) {
  return Fields(layer)
      .add("filters", &Conv2d::filters)
      .add("kernel", &Conv2d::kernel)
      .add("stride", &Conv2d::stride)
      .add("dilation", &Conv2d::dilation)
      .add("padding", &Conv2d::padding)
      .add("groups", &Conv2d::groups)
      .add("bias", &Conv2d::bias)
      .given_to("conv2d");
}

inline std::string function_of(const TransposedConv2d& layer) {
  return Fields(layer)
      .add("filters", &TransposedConv2d::filters)
      .add("kernel", &TransposedConv2d::kernel)
      .add("stride", &TransposedConv2d::stride)
      .add("dilation", &TransposedConv2d::dilation)
      .add("padding", &TransposedConv2d::padding)
      .add("output_padding", &TransposedConv2d::output_padding)
      .add("groups", &TransposedConv2d::groups)
      .add("bias", &TransposedConv2d::bias)
      .given_to("transposed_conv2d");
}

inline std::string function_of(const Dense& layer) {
  return Fields(layer).add("units", &Dense::units).add("bias", &Dense::bias).given_to("dense");
}

inline std::string function_of(const MatMul& layer) {
  return Fields(layer)
      .add("transpose_a", &MatMul::transpose_a)
      .add("transpose_b", &MatMul::transpose_b)
      .given_to("matmul");
}

inline std::string function_of(const BatchNorm& layer) {
  return Fields(layer).add("epsilon", &BatchNorm::epsilon).add("axis", &BatchNorm::axis).given_to("batch_norm");
}

inline std::string function_of(const Normalise& layer) {
  return Fields(layer)
      .add("statistic", &Normalise::statistic)
      .add("axes", &Normalise::axes)
      .add("epsilon", &Normalise::epsilon)
      .given_to("normalise");
}

inline std::string function_of(const Reduce& layer) {
  return Fields(layer)
      .add("reduction", &Reduce::reduction)
      .add("axes", &Reduce::axes)
      .add("keep_axes", &Reduce::keep_axes)
      .given_to("reduce");
}

inline std::string function_of(const Resize& layer) {
  return Fields(layer)
      .add("size", &Resize::size)
      .add("interpolation", &Resize::interpolation)
      .add("coordinates", &Resize::coordinates)
      .add("nearest", &Resize::nearest)
      .add("rows", &Resize::rows)
      .add("columns", &Resize::columns)
      .add("cubic_coefficient", &Resize::cubic_coefficient)
      .add("outside", &Resize::outside)
      .add("exclude_outside", &Resize::exclude_outside)
      .add("antialias", &Resize::antialias)
      .given_to("resize");
}

inline std::string function_of(const Pad& layer) {
  return Fields(layer)
      .add("before", &Pad::before)
      .add("after", &Pad::after)
      .add("value", &Pad::value)
      .add("mode", &Pad::mode)
      .given_to("pad");
}

inline std::string function_of(const Slice& layer) {
  return Fields(layer)
      .add("begin", &Slice::begin)
      .add("size", &Slice::size)
      .add("step", &Slice::step)
      .given_to("slice");
}

inline std::string function_of(const Gather& layer) {
  return Fields(layer).add("axis", &Gather::axis).add("batch_axes", &Gather::batch_axes).given_to("gather");
}

inline std::string function_of(const GatherElements& layer) {
  return Fields(layer).add("axis", &GatherElements::axis).given_to("gather_elements");
}

inline std::string function_of(const GatherNd& layer) {
  return Fields(layer).add("batch_axes", &GatherNd::batch_axes).given_to("gather_nd");
}

inline std::string function_of(const ScatterElements& layer) {
  return Fields(layer)
      .add("axis", &ScatterElements::axis)
      .add("combine", &ScatterElements::combine)
      .given_to("scatter_elements");
}

inline std::string function_of(const ScatterNd& layer) {
  return Fields(layer).add("combine", &ScatterNd::combine).given_to("scatter_nd");
}

inline std::string function_of(const CumulativeSum& layer) {
  return Fields(layer)
      .add("axis", &CumulativeSum::axis)
      .add("exclusive", &CumulativeSum::exclusive)
      .add("reverse", &CumulativeSum::reverse)
      .given_to("cumulative_sum");
}

inline std::string function_of(const TopIndices& layer) {
  return Fields(layer)
      .add("count", &TopIndices::count)
      .add("axis", &TopIndices::axis)
      .add("smallest", &TopIndices::smallest)
      .add("prefer_last", &TopIndices::prefer_last)
      .given_to("top_indices");
}

inline std::string function_of(const NonMaxSuppression& layer) {
  return Fields(layer)
      .add("count", &NonMaxSuppression::count)
      .add("iou_threshold", &NonMaxSuppression::iou_threshold)
      .add("score_threshold", &NonMaxSuppression::score_threshold)
      .add("centred", &NonMaxSuppression::centred)
      .given_to("non_max_suppression");
}

inline std::string function_of(const RoiAlign& layer) {
  return Fields(layer)
      .add("size", &RoiAlign::size)
      .add("scale", &RoiAlign::scale)
      .add("samples", &RoiAlign::samples)
      .add("half_pixel", &RoiAlign::half_pixel)
      .add("pooling", &RoiAlign::pooling)
      .given_to("roi_align");
}

inline std::string function_of(const DeformedWindows& layer) {
  return Fields(layer)
      .add("kernel", &DeformedWindows::kernel)
      .add("stride", &DeformedWindows::stride)
      .add("dilation", &DeformedWindows::dilation)
      .add("padding", &DeformedWindows::padding)
      .add("groups", &DeformedWindows::groups)
      .add("offset_groups", &DeformedWindows::offset_groups)
      .add("masked", &DeformedWindows::masked)
      .given_to("deformed_windows");
}

inline std::string function_of(const Recurrence& layer) {
  return Fields(layer)
      .add("cell", &Recurrence::cell)
      .add("reverse", &Recurrence::reverse)
      .add("has_lengths", &Recurrence::has_lengths)
      .add("gate", &Recurrence::gate)
      .add("activation", &Recurrence::activation)
      .add("gate_limit", &Recurrence::gate_limit)
      .add("cell_limit", &Recurrence::cell_limit)
      .given_to("recurrence");
}

/// The stride is always written: in an `auto` template argument GCC 12 cannot take its default from the kernel.
inline std::string function_of(const Pool2d& layer) {
  return Fields(layer, {.stride = 0, .pooling = layer.pooling})
      .add("kernel", &Pool2d::kernel)
      .add("stride", &Pool2d::stride)
      .add("dilation", &Pool2d::dilation)
      .add("padding", &Pool2d::padding)
      .add("ceil_mode", &Pool2d::ceil_mode)
      .add("count_padding", &Pool2d::count_padding)
      .given_to(layer.kind());
}

inline std::string function_of(const Elementwise& layer) {
  std::string name = layer.kind();
  switch (layer.op) {
    case Op::clamp:
    case Op::hard_sigmoid: return name + "<" + literal(layer.alpha) + ", " + literal(layer.beta) + ">";
    case Op::leaky_relu:
    case Op::elu: return name + "<" + literal(layer.alpha) + ">";
    default: return name;
  }
}

inline std::string tensor_arguments(const TensorInfo& info) {
  return "<" + value_type(info.type) + ", Shape" + literal(info.shape) + ">";
}

inline std::string function_of(const Input& layer) { return "input" + tensor_arguments(layer.info); }
inline std::string function_of(const Weight& layer) { return "constant" + tensor_arguments(layer.info); }
inline std::string function_of(const Reshape& layer) { return "reshape<Shape" + literal(layer.shape) + ">"; }
inline std::string function_of(const Broadcast& layer) { return "broadcast_to<Shape" + literal(layer.shape) + ">"; }
inline std::string function_of(const Transpose& layer) { return "transpose<" + listed(layer.permutation) + ">"; }
inline std::string function_of(const Cast& layer) { return "cast<" + value_type(layer.to) + ">"; }
inline std::string function_of(const Concat& layer) { return "concat<" + literal(layer.axis) + ">"; }
inline std::string function_of(const Softmax& layer) { return layer.kind() + ("<" + literal(layer.axis) + ">"); }
inline std::string function_of(const Compare& layer) { return layer.kind(); }
inline std::string function_of(const Bitwise& layer) { return layer.kind(); }
inline std::string function_of(const Select& layer) { return layer.kind(); }
inline std::string function_of(const Copy& /*layer*/) { return "copied"; }

inline std::string function_of(const Dequantise& layer) { return layer.kind(); }
inline std::string function_of(const Quantise& layer) {
  return layer.ties == Ties::even ? "quantise<Ties::even>" : "quantise";
}

inline std::string function_of(const Rescale& layer) {
  return Fields(layer)
      .add("to", &Rescale::to)
      .add("multiplier", &Rescale::multiplier)
      .add("shift", &Rescale::shift)
      .add("input_zero", &Rescale::input_zero)
      .add("output_zero", &Rescale::output_zero)
      .given_to("rescale");
}

inline std::string function_of(const IntegerLstm& layer) {
  return Fields(layer)
      .add("input_zero", &IntegerLstm::input_zero)
      .add("hidden_zero", &IntegerLstm::hidden_zero)
      .add("output_zero", &IntegerLstm::output_zero)
      .add("cell_bits", &IntegerLstm::cell_bits)
      .add("cell_limit", &IntegerLstm::cell_limit)
      .add("output_limit", &IntegerLstm::output_limit)
      .add("is_coupled", &IntegerLstm::is_coupled)
      .add("normalises", &IntegerLstm::normalises)
      .add("projects", &IntegerLstm::projects)
      .given_to("integer_lstm");
}

inline std::string function_of(const Rotary& layer) {
  return Fields(layer).add("interleaved", &Rotary::interleaved).given_to("rotary_embedding");
}

inline std::string function_of(const EncodeBlocks& layer) {
  return Fields(layer).add("bits", &EncodeBlocks::bits).given_to("encode_blocks");
}

inline std::string function_of(const DecodeBlocks& layer) {
  return Fields(layer)
      .add("type", &DecodeBlocks::type)
      .add("rounds_activations", &DecodeBlocks::rounds_activations)
      .given_to("decode_blocks");
}

template <class L>
  requires L::is_fused
std::string function_of(const L& /*layer*/) {
  fail("a graph that has been fused cannot be written as C++");
}

inline std::string function_of(const LatestSteps& /*layer*/) { fail("a streaming layer cannot be written as C++"); }

inline std::string function_of(const Custom& layer) {
  fail(std::string("the custom layer ") + layer.kind() + " cannot be written as C++");
}

}  // namespace ingot::inline INGOT_ABI::detail::cpp
