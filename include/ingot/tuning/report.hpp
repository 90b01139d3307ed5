// What the tuner found, and the same as rows for the built-in table.
#pragma once

#include <map>
#include <ostream>
#include <set>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "ingot/backends/opencl/identity.hpp"
#include "ingot/backends/opencl/shape_class.hpp"
#include "ingot/tuning/search.hpp"

namespace ingot::opencl {

/// Stands for all layers of one shape.
struct TunedLayer {
  detail::opencl::Problem problem;
  detail::opencl::SearchResult result;  ///< `first_seconds` is the time before tuning.
};

struct TuningReport {
  std::string device;
  detail::opencl::Identity identity;
  std::vector<TunedLayer> layers;
};

/// Prints C++ for backends/opencl/table.hpp: for each operation and shape class, the winners and their row.
inline void print_table_rows(std::ostream& out, const TuningReport& report) {
  using namespace detail::opencl;
  std::map<std::pair<Operation, ShapeClass>, std::set<Configuration>> winners;
  for (const auto& [problem, result] : report.layers) {
    Configuration tile = result.best;
    if (tile.stages > 0) {  // The look-up tries these two by itself.
      tile.splits = 1;
      tile.winograd = false;
    }
    winners[{problem.operation, classify(problem)}].insert(tile);
  }
  const auto array_name = [](const std::pair<Operation, ShapeClass>& key) {
    return std::string(name_of(key.first)) + "_" + std::string(name_of(key.second));
  };
  for (const auto& [key, candidates] : winners) {
    out << "inline constexpr Configuration " << array_name(key) << "[] = {\n";
    for (const Configuration& candidate : candidates) {
      const char* separator = "    {";
      for_each_field([&]<class T>(std::string_view name, T Configuration::* member) {
        if (!is_shown(candidate, name, member)) return;
        out << std::exchange(separator, ", ") << "." << name << " = "
            << (std::is_same_v<T, bool> ? "true" : std::to_string(candidate.*member));
      });
      out << "},\n";
    }
    out << "};\n";
  }
  const Identity& device = report.identity;
  for (const auto& [key, candidates] : winners) {
    out << "{.device = {Vendor::" << name_of(device.vendor) << ", Family::" << name_of(device.family) << ", \""
        << device.model << "\"}, .operation = " << name_of(key.first) << ", .shape = " << name_of(key.second)
        << ", .measured = true, .candidates = " << array_name(key) << "},\n";
  }
}

}  // namespace ingot::opencl
