// Each layer as an expression that gives its descriptor: `Conv2d{.filters = 8}`.
#pragma once

#include <string>

#include "ingot/formats/cpp/functions.hpp"

namespace ingot::inline INGOT_ABI::detail::cpp {

/// The braces in `conv2d<{.filters = 8}>`.
inline std::string fields_in(const std::string& function) {
  const std::size_t start = function.find("<{");
  if (start == std::string::npos) fail("the C++ writer lacks the descriptor of the layer " + function);
  return function.substr(start + 1, function.size() - start - 2);
}

/// Most builder functions take just a descriptor, whose name is theirs in PascalCase.
template <class L>
std::string descriptor_of(const L& layer) {
  const std::string function = function_of(layer);
  std::string type;
  for (std::size_t i = 0; i < function.size() && function[i] != '<'; ++i) {
    const bool starts_word = i == 0 || function[i - 1] == '_';
    if (function[i] != '_') type += starts_word ? static_cast<char>(function[i] - 'a' + 'A') : function[i];
  }
  return type + fields_in(function);
}

/// `type{values...}`
inline std::string aggregate(const char* type, const auto&... values) {
  std::string text;
  ((text += (text.empty() ? "" : ", ") + literal(values)), ...);
  return type + ("{" + text + "}");
}

inline std::string descriptor_of(const Input& layer) {
  constexpr const char* roles[] = {"", ", Keeps::cache", ", Keeps::cache_length"};
  return "Input{" + literal(layer.info) + roles[static_cast<int>(layer.keeps)] + "}";
}
inline std::string descriptor_of(const Weight& layer) { return aggregate("Weight", layer.info); }
inline std::string descriptor_of(const MatMul& layer) { return "MatMul" + fields_in(function_of(layer)); }
inline std::string descriptor_of(const Elementwise& layer) { return "Elementwise" + literal(layer); }
inline std::string descriptor_of(const Softmax& layer) { return aggregate("Softmax", layer.axis, layer.log); }
inline std::string descriptor_of(const Reshape& layer) { return aggregate("Reshape", layer.shape); }
inline std::string descriptor_of(const Broadcast& layer) { return aggregate("Broadcast", layer.shape); }
inline std::string descriptor_of(const Transpose& layer) { return aggregate("Transpose", layer.permutation); }
inline std::string descriptor_of(const Cast& layer) { return aggregate("Cast", layer.to); }
inline std::string descriptor_of(const Rotary& layer) { return aggregate("Rotary", layer.interleaved); }
inline std::string descriptor_of(const Concat& layer) { return aggregate("Concat", layer.axis); }
inline std::string descriptor_of(const Select& /*layer*/) { return "Select{}"; }
inline std::string descriptor_of(const Copy& /*layer*/) { return "Copy{}"; }
inline std::string descriptor_of(const Dequantise& /*layer*/) { return "Dequantise{}"; }
inline std::string descriptor_of(const Requantise& /*layer*/) { return "Requantise{}"; }
inline std::string descriptor_of(const TruePlaces& /*layer*/) { return "TruePlaces{}"; }
inline std::string descriptor_of(const DistinctRows& layer) { return aggregate("DistinctRows", layer.sorted); }
inline std::string descriptor_of(const Extents& layer) { return aggregate("Extents", layer.values); }
inline std::string descriptor_of(const Either& layer) { return aggregate("Either", layer.condition); }
inline std::string descriptor_of(const LoopStart& /*layer*/) { return "LoopStart{}"; }
inline std::string descriptor_of(const LoopEnd& /*layer*/) { return "LoopEnd{}"; }

inline std::string descriptor_of(const AppendSteps& layer) { return aggregate("AppendSteps", layer.length); }
inline std::string descriptor_of(const CachedAttention& layer) {
  return aggregate("CachedAttention", layer.heads, layer.key_heads, layer.size, layer.capacity, layer.scale,
                   layer.causal, layer.window, layer.columns, layer.pairs, layer.interleaved);
}
inline std::string descriptor_of(const ComputedResize& layer) {
  return "ComputedResize{" + descriptor_of(layer.resize) + "}";
}
inline std::string descriptor_of(const ReadExtents& layer) {
  return aggregate("ReadExtents", layer.symbols, layer.first);
}
inline std::string descriptor_of(const RandomValues& layer) {
  return "RandomValues{" + literal(layer.shape) + ", " + literal(layer.distribution) + ", " +
         std::to_string(layer.stream) + "U}";
}
inline std::string descriptor_of(const Carried& layer) {
  return aggregate("Carried", layer.info, layer.first_value, static_cast<int>(layer.changing_axes));
}
inline std::string descriptor_of(const Compare& layer) {
  return std::string("Compare{Relation::") + layer.kind() + "}";
}
inline std::string descriptor_of(const Bitwise& layer) { return std::string("Bitwise{BitOp::") + layer.kind() + "}"; }
inline std::string descriptor_of(const Quantise& layer) {
  return layer.ties == Ties::even ? "Quantise{Ties::even}" : "Quantise{Ties::away}";
}
inline std::string descriptor_of(const RunningProduct& layer) {
  return aggregate("RunningProduct", layer.axes, layer.keep_axes);
}
inline std::string descriptor_of(const Pool2d& layer) {
  return "Pool2d" + fields_in(function_of(layer)) + (layer.pooling == Pooling::max ? "" : ".as(Pooling::average)");
}

inline std::string inner_descriptor_of(const Quantised& layer) {
  return layer.layer.visit([](const auto& inner) { return descriptor_of(inner); });
}

inline std::string descriptor_of(const Quantised& layer) {
  return "Quantised{" + inner_descriptor_of(layer) + ", " + literal(layer.lower) + ", " + literal(layer.upper) + ", " +
         literal(layer.rounding) + "}";
}

inline std::string function_of(const RandomValues& layer) { return "random_values<" + descriptor_of(layer) + ">"; }

/// The builder function of a `Quantised`, which takes the descriptor of its float layer.
inline std::string function_of(const Quantised& layer) {
  const std::string text = "quantised<" + inner_descriptor_of(layer);
  const QuantisedOptions options{layer.lower, layer.upper, layer.rounding};
  if (options == QuantisedOptions{}) return text + ">";
  return text + ", " +
         Fields(options)
             .add("lower", &QuantisedOptions::lower)
             .add("upper", &QuantisedOptions::upper)
             .add("rounding", &QuantisedOptions::rounding)
             .listed("quantised") +
         ">";
}

}  // namespace ingot::inline INGOT_ABI::detail::cpp
