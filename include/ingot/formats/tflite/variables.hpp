// TFLite's resource variables, which become the states of the graph.
#pragma once

#include <algorithm>
#include <cstddef>
#include <map>
#include <optional>
#include <string>

#include "ingot/formats/import/model_builder.hpp"

namespace ingot::inline INGOT_ABI::detail::tflite {

/// A variable holds a tensor as the file stores it. It goes by a node that only stands for its handle.
class Variables {
 public:
  explicit Variables(ModelBuilder& model) : model_(model) {}

  /// Whether the operators that run only before the first run are being imported.
  bool is_initialising = false;

  NodeId handle(const std::string& name) {
    if (!handles_.contains(name)) variables_[handles_[name] = model_.scalar(0)].name = name;
    return handles_.at(name);
  }

  NodeId read(NodeId handle) {
    const Variable& variable = at(handle);
    if (!variable.value) fail("the variable '" + variable.name + "' is read before it has a value");
    return *variable.value;
  }

  void assign(NodeId handle, NodeId value) {
    Variable& variable = at(handle);
    if (!is_initialising) {
      variable.value = value;
      return;
    }
    if (variable.value) fail("the variable '" + variable.name + "' is initialised after its first use");
    const NodeId state = model_.add_input(variable.name, model_.info(value));
    variable.state = state;
    variable.value = is_zeros(value) ? state : model_.add(Select{}, {has_run(), state, value});
  }

  /// Gives each state the value that its variable has at the end.
  void add_states() {
    for (const auto& [handle, variable] : variables_) {
      if (variable.state) model_.add_state(*variable.state, read(handle));
    }
    if (has_run_) model_.add_state(*has_run_, model_.add(Fill{{}, 1, ElementType::boolean}, {}));
  }

 private:
  struct Variable {
    std::string name;
    std::optional<NodeId> state;
    std::optional<NodeId> value;
  };

  Variable& at(NodeId handle) {
    if (!variables_.contains(handle)) fail("its first input must be the handle of a variable");
    return variables_.at(handle);
  }

  bool is_zeros(NodeId id) {
    if (!model_.is_constant(id)) return false;
    const TensorData values = model_.value(id);
    return std::ranges::all_of(values.bytes(), [](std::byte byte) { return byte == std::byte{0}; });
  }

  /// States start as zeros, so one more tells when other first values are due.
  NodeId has_run() {
    if (!has_run_) has_run_ = model_.add_input("has_run", {ElementType::boolean, {}});
    return *has_run_;
  }

  ModelBuilder& model_;
  std::map<std::string, NodeId> handles_;
  std::map<NodeId, Variable> variables_;
  std::optional<NodeId> has_run_;
};

}  // namespace ingot::inline INGOT_ABI::detail::tflite
