// Settles the shapes of a model's inputs from what the file declares and what the user gives.
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "ingot/formats/import/checks.hpp"
#include "ingot/formats/model.hpp"

namespace ingot::inline INGOT_ABI::detail {

struct DeclaredExtent {
  std::int64_t value = -1;  ///< Negative if it is symbolic.
  std::string symbol = {};  ///< Extents with the same symbol default to the same value. It may be empty.
};

struct DeclaredInput {
  std::string name = {};
  std::vector<DeclaredExtent> extents = {};
  bool has_rank = true;
};

inline std::string text_of(const DeclaredExtent& extent) {
  return extent.value >= 0 ? std::to_string(extent.value) : extent.symbol.empty() ? "?" : extent.symbol;
}

inline std::string text_of(const DeclaredInput& input) {
  if (!input.has_rank) return "of unknown rank";
  std::string text;
  for (const DeclaredExtent& extent : input.extents) text += (text.empty() ? "" : ", ") + text_of(extent);
  return "[" + text + "]";
}

/// The axis whose symbol says that it is the batch, or else the first.
inline int batch_axis(const DeclaredInput& input) {
  const auto named = std::ranges::find_if(input.extents, [](const DeclaredExtent& extent) {
    return extent.symbol.find("batch") != std::string::npos || extent.symbol.find("Batch") != std::string::npos;
  });
  return named == input.extents.end() ? 0 : static_cast<int>(named - input.extents.begin());
}

class InputShapes {
 public:
  InputShapes(const std::vector<DeclaredInput>& inputs, const ImportOptions& options) : inputs_(inputs) {
    std::set<std::string_view> names;
    for (const DeclaredInput& input : inputs) names.insert(input.name);
    const auto require_input = [&](const std::string& name) {
      if (names.contains(name)) return;
      std::vector<std::string> known(inputs.size());
      std::ranges::transform(inputs, known.begin(), &DeclaredInput::name);
      reject_name("input", name, known);
    };
    for (const auto& entry : options.shapes) require_input(entry.first);
    for (const auto& entry : options.constants) require_input(entry.first);
    for (const auto& entry : options.fills) require_input(entry.first);
    std::size_t position = 0;
    for (const DeclaredInput& input : inputs) {
      std::optional<Shape>& shape = given_.emplace_back();
      if (const auto constant = options.constants.find(input.name); constant != options.constants.end()) {
        shape = constant->second.shape();
      } else {
        const bool is_filled = options.fills.contains(input.name);
        if (!is_filled && position < options.input_shapes.size()) shape = options.input_shapes[position];
        if (const auto named = options.shapes.find(input.name); named != options.shapes.end()) shape = named->second;
        if (!is_filled) ++position;
      }
      if (shape) learn(input, *shape);
    }
  }

  std::vector<Shape> resolve() {
    std::vector<Shape> shapes;
    shapes.reserve(inputs_.size());
    for (std::size_t i = 0; i < inputs_.size(); ++i) {
      shapes.push_back(given_[i] ? *given_[i] : complete(inputs_[i]));
      if (within_limits(shapes.back())) continue;
      fail("input '" + inputs_[i].name + "' has a negative extent or over 2^30 elements");
    }
    if (!unknown_.empty()) {
      fail(
          Error("some extents are unknown; give these shapes with --shape, SHAPE or ImportOptions::shapes:", unknown_));
    }
    return shapes;
  }

 private:
  void learn(const DeclaredInput& input, const Shape& shape) {
    if (!input.has_rank) return;
    bool fits = std::ssize(input.extents) == shape.rank;
    for (int axis = 0; fits && axis < shape.rank; ++axis) {
      const DeclaredExtent& extent = input.extents[axis];
      fits = extent.value < 0 || extent.value == shape[axis];
      if (!extent.symbol.empty()) symbols_.emplace(extent.symbol, shape[axis]);
    }
    if (!fits) fail("input '" + input.name + "' must be " + text_of(input) + ", not " + to_name(shape).str());
  }

  Shape complete(const DeclaredInput& input) {
    if (input.extents.size() > max_rank) fail("input '" + input.name + "' has more than 6 axes");
    Shape shape;
    std::string missing = input.has_rank ? "" : "every extent";
    for (const DeclaredExtent& extent : input.extents) {
      const auto symbol = symbols_.find(extent.symbol);
      if (extent.value < 0 && symbol == symbols_.end() && shape.rank != batch_axis(input)) {
        missing += (missing.empty() ? "" : ", ") +
                   (extent.symbol.empty() ? "axis " + std::to_string(shape.rank) : "'" + extent.symbol + "'");
      }
      shape.push_back(extent.value >= 0 ? to_extent(extent.value) : symbol == symbols_.end() ? 1 : symbol->second);
    }
    if (!missing.empty()) unknown_.push_back("input '" + input.name + "' " + text_of(input) + " lacks " + missing);
    return shape;
  }

  const std::vector<DeclaredInput>& inputs_;
  std::vector<std::optional<Shape>> given_;
  std::map<std::string, int> symbols_;
  std::vector<std::string> unknown_;
};

/// The shape of each input. A symbolic batch defaults to 1; one error names all other extents that stay unknown.
inline std::vector<Shape> resolve_input_shapes(const std::vector<DeclaredInput>& inputs, const ImportOptions& options) {
  return InputShapes(inputs, options).resolve();
}

}  // namespace ingot::inline INGOT_ABI::detail
