// The outputs that the user asks for, and the operators of a file that they need.
#pragma once

#include <algorithm>
#include <cstddef>
#include <map>
#include <numeric>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "ingot/formats/import/checks.hpp"
#include "ingot/formats/model.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// Where each output that the options ask for stands among the file's `names`.
inline std::vector<std::size_t> chosen_outputs(const std::vector<std::string>& names, const ImportOptions& options) {
  std::vector<std::size_t> places(options.outputs.empty() ? names.size() : 0);
  std::iota(places.begin(), places.end(), 0);
  for (const std::string& name : options.outputs) {
    const auto place = static_cast<std::size_t>(std::ranges::find(names, name) - names.begin());
    if (place == names.size()) reject_name("output", name, names);
    if (std::ranges::count(places, place) > 0) fail("output '" + name + "' is asked for twice");
    places.push_back(place);
  }
  return places;
}

/// Finds the operators that some tensors depend on. Their order does not matter, so a state's writer is found too.
template <class Tensor>
class Dependencies {
 public:
  /// Describes the next operator.
  void add(std::vector<Tensor> inputs, const std::vector<Tensor>& outputs) {
    for (const Tensor& output : outputs) writers_.emplace(output, inputs_.size());
    inputs_.push_back(std::move(inputs));
  }

  /// Removes from `operators`, which were described in order, all that `wanted` does not need. Gives the tensors that
  /// it does need.
  template <class Operator>
  std::set<Tensor> prune(std::vector<Operator>& operators, std::vector<Tensor> wanted) const {
    std::set<Tensor> needed;
    std::set<std::size_t> places;
    while (!wanted.empty()) {
      const Tensor tensor = wanted.back();
      wanted.pop_back();
      if (!needed.insert(tensor).second) continue;
      for (auto [writer, end] = writers_.equal_range(tensor); writer != end; ++writer) {
        const std::vector<Tensor>& inputs = inputs_[writer->second];
        if (places.insert(writer->second).second) wanted.insert(wanted.end(), inputs.begin(), inputs.end());
      }
    }
    std::vector<Operator> kept;
    kept.reserve(places.size());
    for (const std::size_t place : places) kept.push_back(std::move(operators[place]));
    operators = std::move(kept);
    return needed;
  }

 private:
  std::vector<std::vector<Tensor>> inputs_;
  std::multimap<Tensor, std::size_t> writers_;
};

/// For the formats that have none.
inline void require_no_signature(const ImportOptions& options) {
  if (!options.signature.empty()) reject_name("signature", options.signature, {});
}

}  // namespace ingot::inline INGOT_ABI::detail
