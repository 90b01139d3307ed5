// A model together with inputs that fit it.
#pragma once

#include <string>
#include <vector>

#include "cli/formats.hpp"
#include "cli/session.hpp"
#include "ingot/formats/npy.hpp"

namespace cli {

struct Job {
  ingot::Model model = {};
  Tensors inputs = {};
};

/// Such as "'image' f32[1, 3, 224, 224]".
inline std::string describe(const ingot::Graph& graph, const ingot::Port& port) {
  return "'" + ingot::detail::printable(graph.text(port.name)) + "' " + to_name(graph[port.node].info).str();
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
    if (job.inputs[i].info() == wanted) continue;
    throw ingot::Error("input '" + std::string(graph.text(graph.inputs[i].name)) + "' must be " +
                       to_name(wanted).str() + ", but '" + files[i] + "' holds " + to_name(job.inputs[i].info()).str());
  }
}

inline Job job_from_files(const Options& options) {
  Job job;
  std::vector<ingot::Shape> shapes;
  shapes.reserve(options.inputs.size());
  for (const std::string& file : options.inputs)
    shapes.push_back(job.inputs.emplace_back(ingot::load_npy(file)).shape());
  job.model = read_model(options, shapes);
  // An empty input, such as a first cache of keys, gives its shape to the reader and is no input of the graph.
  std::vector<std::string> files;
  for (std::size_t i = 0; i < shapes.size(); ++i) {
    if (shapes[i].size() > 0) files.push_back(options.inputs[i]);
  }
  std::erase_if(job.inputs, [](const ingot::TensorData& input) { return input.shape().size() == 0; });
  require_fit(job, files);
  return job;
}

}  // namespace cli
