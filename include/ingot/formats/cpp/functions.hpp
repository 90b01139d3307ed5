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

/// A descriptor that lists its fields is recorded by the builder function that has the name of its kind.
template <class L>
  requires requires(Fields<L>& fields) { L::list_fields(fields); }
std::string function_of(const L& layer) {
  Fields fields(layer);
  L::list_fields(fields);
  return fields.given_to(layer.kind());
}

inline std::string function_of(const Reduce& layer) {
  return Fields(layer)
      .add("reduction", &Reduce::reduction)
      .add("axes", &Reduce::axes)
      .add("keep_axes", &Reduce::keep_axes)
      .given_to("reduce");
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

inline std::string function_of(const Rotary& layer) {
  return Fields(layer).add("interleaved", &Rotary::interleaved).given_to("rotary_embedding");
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
