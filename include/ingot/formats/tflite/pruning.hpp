// Cuts a TFLite subgraph down to what the chosen outputs need.
#pragma once

#include <algorithm>
#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "ingot/formats/import/chosen_outputs.hpp"
#include "ingot/formats/tflite/walker.hpp"

namespace ingot::inline INGOT_ABI::detail::tflite {

/// Whether an operator runs a subgraph, in which any resource variable may be read or written.
inline bool has_subgraph(const StoredOperator& stored) {
  return std::ranges::count(control_operators, operator_name(stored), &Operator::name) > 0;
}

inline bool has_resources(const File& file) {
  for (int i = 0; i < file.subgraph_count(); ++i) {
    if (std::ranges::count(file.subgraph(i).tensors, resource_type, &StoredTensor::type) > 0) return true;
  }
  return false;
}

/// The main subgraph with the chosen outputs. An operator that updates a variable is needed if that variable is. The
/// inputs stay, but for those that are neither needed nor of a type that a graph can have.
inline StoredSubgraph pruned(const File& file, const ImportOptions& options) {
  StoredSubgraph subgraph = file.subgraph(file.main_subgraph());
  if (options.outputs.empty()) return subgraph;
  std::vector<std::string> names;
  names.reserve(subgraph.outputs.size());
  for (const int output : subgraph.outputs) names.push_back(file.output_name(output));
  std::vector<std::int32_t> outputs;
  for (const std::size_t place : chosen_outputs(names, options)) outputs.push_back(subgraph.outputs[place]);
  subgraph.outputs = outputs;

  // Negative numbers stand for what is no tensor: what is always needed, and the value of each resource variable.
  constexpr int always = -2;
  std::map<std::pair<std::string, std::string>, int> variables;
  std::map<int, int> variable_of_handle;
  const bool hides_variables = has_resources(file) && std::ranges::any_of(subgraph.operators, has_subgraph);
  Dependencies<std::int32_t> dependencies;
  for (const StoredOperator& stored : subgraph.operators) {
    const std::string name = operator_name(stored);
    std::vector<std::int32_t> reads = stored.inputs;
    std::vector<std::int32_t> writes = stored.outputs;
    if (name == "VAR_HANDLE" && !writes.empty()) {
      const int next = always - 1 - static_cast<int>(variables.size());
      variable_of_handle[writes[0]] =
          variables.try_emplace({stored.options.name(0), stored.options.name(1)}, next).first->second;
    }
    for (const int input : stored.inputs) {
      if (input >= 0 && subgraph.tensors[input].is_variable) writes.push_back(input);
      if (!variable_of_handle.contains(input)) continue;
      (name == "ASSIGN_VARIABLE" ? writes : reads).push_back(variable_of_handle.at(input));
    }
    if (writes.empty() || (hides_variables && (stored.outputs.empty() || has_subgraph(stored)))) {
      writes.push_back(always);
    }
    dependencies.add(std::move(reads), writes);
  }
  outputs.push_back(always);
  const std::set<std::int32_t> needed = dependencies.prune(subgraph.operators, outputs);
  std::erase_if(subgraph.inputs,
                [&](int input) { return !needed.contains(input) && !known_type(subgraph.tensors[input]); });
  return subgraph;
}

}  // namespace ingot::inline INGOT_ABI::detail::tflite
