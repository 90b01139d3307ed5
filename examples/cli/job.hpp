// A model together with inputs that fit it.
#pragma once

#include <span>
#include <string>
#include <utility>
#include <vector>

#include "cli/formats.hpp"
#include "cli/session.hpp"
#include "ingot/formats/npy.hpp"

namespace cli {

struct Job {
  ingot::Model model = {};
  Tensors inputs = {};
};

/// A tensor's type and shape, with the bounds of each open extent that has some.
inline std::string text_of(const ingot::Graph& graph, const ingot::TensorInfo& info) {
  std::string text;
  for (int axis = 0; axis < info.shape.rank; ++axis) {
    const auto [least, most] = graph.open.bounds(info.shape.at(axis));
    text += axis > 0 ? ", " : "";
    text += least == most ? std::to_string(least)
            : most >= ingot::max_elements
                ? "?"
                : std::to_string(std::max<std::int64_t>(least, 0)) + ".." + std::to_string(most);
  }
  return name_of(info.type) + ("[" + text + "]");
}

/// Such as "'image' f32[1, 3, 224, 224]".
inline std::string describe(const ingot::Graph& graph, const ingot::Port& port) {
  return "'" + ingot::detail::printable(graph.text(port.name)) + "' " + text_of(graph, graph[port.node].info);
}

inline void require_fit(const Job& job, const std::vector<std::string>& files) {
  const ingot::Graph& graph = job.model.graph;
  if (std::ssize(files) != graph.input_count()) {
    std::vector<std::string> inputs(graph.input_count());
    for (int i = 0; i < graph.input_count(); ++i) inputs[i] = describe(graph, graph.inputs[i]);
    throw ingot::Error("the model takes " + std::to_string(graph.input_count()) + " --input, not " +
                           std::to_string(files.size()) + (inputs.empty() ? "" : ":"),
                       inputs);
  }
  for (int i = 0; i < graph.input_count(); ++i) {
    const ingot::TensorInfo& wanted = graph[graph.inputs[i].node].info;
    // The network names the axis of a shape that is out of range.
    const ingot::TensorInfo& given = job.inputs[i].info();
    if (wanted.shape.is_open() ? given.type == wanted.type : given == wanted) continue;
    throw ingot::Error("input '" + std::string(graph.text(graph.inputs[i].name)) + "' must be " +
                       text_of(graph, wanted) + ", but '" + files[i] + "' holds " +
                       to_name(job.inputs[i].info()).str());
  }
}

inline Job job_from_files(const Options& options) {
  Job job;
  std::vector<ingot::Shape> shapes;
  shapes.reserve(options.inputs.size());
  for (const std::string& file : options.inputs)
    shapes.push_back(job.inputs.emplace_back(ingot::load_npy(path_of(file))).shape());
  job.model = read_model(options, shapes);
  // An input that is empty on every run gives its shape to the reader, and is no input of the graph.
  const ingot::Graph& graph = job.model.graph;
  std::vector<std::string> files;
  const Tensors all = std::exchange(job.inputs, {});
  for (std::size_t i = 0; i < all.size(); ++i) {
    const int next = static_cast<int>(files.size());
    const bool is_awaited = next < graph.input_count() && graph.shape(graph.inputs[next].node).is_open() &&
                            std::ssize(all) - static_cast<int>(i) <= graph.input_count() - next;
    if (shapes[i].size() == 0 && !is_awaited) continue;
    files.push_back(options.inputs[i]);
    job.inputs.push_back(all[i]);
  }
  require_fit(job, files);
  return job;
}

/// A job with no input files, for which each input needs extents or bounds.
inline Job job_without_inputs(const Options& options) {
  Job job{read_model(options)};
  const ingot::Graph& graph = job.model.graph;
  std::vector<std::string> unknown;
  for (const ingot::Port& port : std::span(graph.inputs.begin(), graph.input_count())) {
    if (!ingot::detail::has_bounds(graph.open, graph.shape(port.node)))
      unknown.push_back("input " + describe(graph, port));
  }
  if (!unknown.empty())
    throw ingot::Error("some extents are unknown; give these shapes with --shape or --input:", unknown);
  return job;
}

}  // namespace cli
