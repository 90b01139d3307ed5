// TFLite's operators on resource variables, with which a streaming model keeps its past.
#pragma once

#include <string>

#include "ingot/formats/tflite/call.hpp"

namespace ingot::inline INGOT_ABI::detail::tflite {

inline Nodes variable_handle(Call& call) {
  const std::string container = call.text_option("container");
  return {call.variables.handle((container.empty() ? "" : container + "/") + call.text_option("shared_name"))};
}

inline Nodes read_variable(Call& call) {
  return {from_stored(call.model, call.output(), call.variables.read(call.input()))};
}

inline Nodes assign_variable(Call& call) {
  call.variables.assign(call.input(), call.stored(1));
  return {};
}

inline Nodes call_once(Call& call) {
  call.variables.is_initialising = true;
  call.inline_subgraph(call.option("init_subgraph_index"), {});
  call.variables.is_initialising = false;
  return {};
}

INGOT_HIDDEN inline constexpr Operator variable_operators[] = {
    {.name = "ASSIGN_VARIABLE", .import = assign_variable, .has_outputs = false},
    {.name = "CALL_ONCE", .import = call_once, .options = Tables::call_once, .has_outputs = false},
    {"READ_VARIABLE", read_variable, ""},
    {"VAR_HANDLE", variable_handle, "", Tables::var_handle},
};

}  // namespace ingot::inline INGOT_ABI::detail::tflite
