// Runs a model on two lists of back ends, and finds the first layer at which they part.
#pragma once

#include <algorithm>
#include <cmath>
#include <iostream>
#include <sstream>
#include <string>
#include <vector>

#include "cli/job.hpp"
#include "ingot/report/plan_table.hpp"

namespace cli {

/// The L2 norm of the difference over that of `expected`. NaNs and infinities must match.
inline double relative_error(const ingot::TensorRef& actual, const ingot::TensorRef& expected) {
  if (actual.info != expected.info) return INFINITY;
  double error = 0;
  double norm = 0;
  for (std::int64_t i = 0; i < expected.info.shape.size(); ++i) {
    const double a = ingot::detail::reference::load_real(actual, i);
    const double b = ingot::detail::reference::load_real(expected, i);
    if (std::isfinite(a) && std::isfinite(b)) {
      error += (a - b) * (a - b);
      norm += b * b;
    } else if (std::isnan(a) ? !std::isnan(b) : a != b) {
      return INFINITY;
    }
  }
  return error == 0 ? 0 : std::sqrt(error / norm);
}

class Comparison {
 public:
  Comparison(const Job& job, const Options& options, ingot::ThreadPool& pool)
      : job_(job),
        graph_(job.model.graph),
        options_(options),
        pool_(pool),
        layers_(computed_nodes(graph_)),
        expected_(run(options.compare_with, layers_, /*optimize=*/false)) {}

  /// Prints each layer's error, and throws at the first that is too large. `whole` has run the model as it is.
  void check(const Session& whole) const {
    check_layers_apart();
    for (int i = 0; i < graph_.output_count(); ++i) {
      const auto layer = std::ranges::find(layers_, graph_.outputs[i].node);
      if (layer == layers_.end()) continue;
      const int index = static_cast<int>(layer - layers_.begin());
      if (differs(whole.output(i), index)) blame_optimizer(index, whole.output(i));
    }
    std::cout << "All " << layers_.size() << " layers agree within " << options_.tolerance << "\n";
  }

 private:
  static std::vector<ingot::NodeId> computed_nodes(const ingot::Graph& graph) {
    std::vector<ingot::NodeId> nodes;
    for (ingot::NodeId id = 0; id < graph.size(); ++id) {
      // What lies in a branch or in a loop's body has no value after a run.
      const bool has_value = graph[id].guard == 1 && !ingot::detail::is_control(graph[id].layer);
      if (has_value && !graph[id].constant && !graph.is<ingot::Input>(id)) nodes.push_back(id);
    }
    if (nodes.empty()) throw ingot::Error("the model has no layer to compare");
    return nodes;
  }

  Session run(const BackendNames& backends, const std::vector<ingot::NodeId>& outputs, bool optimize) const {
    ingot::Graph graph = graph_;
    graph.outputs = {};
    graph.outputs.append(graph_.outputs.begin() + graph_.output_count(), graph_.state_count());
    for (const ingot::NodeId id : outputs) graph.add_output(id);
    Session session(make_plan(std::move(graph), backends, options_, optimize), job_.model.weights, options_, pool_);
    session.set_inputs(job_.inputs);
    session.run_with_progress();
    return session;
  }

  double error_of(const ingot::TensorRef& actual, int index) const {
    return relative_error(actual, expected_.output(index));
  }
  bool differs(const ingot::TensorRef& actual, int index) const { return error_of(actual, index) > options_.tolerance; }

  static std::string text_of(double error) {
    std::ostringstream text;
    text.precision(2);
    text << error;
    return text.str();
  }

  void check_layers_apart() const {
    const Session actual = run(options_.backends, layers_, /*optimize=*/false);
    ingot::List<ingot::detail::TableRow> rows{{"name", "layer", "result", "relative error", ""}};
    int first = -1;
    for (int i = 0; i < std::ssize(layers_); ++i) {
      const ingot::Node& node = graph_[layers_[i]];
      const bool bad = differs(actual.output(i), i);
      if (bad && first < 0) first = i;
      rows.push_back({std::string(graph_.name(layers_[i])), kind_of(node.layer), to_name(actual.output(i).info).str(),
                      text_of(error_of(actual.output(i), i)), bad ? "differs" : ""});
    }
    ingot::detail::print_table(std::cout, rows);
    if (first >= 0) blame(first, error_of(actual.output(first), first), "");
  }

  /// The layers agree one by one, so a rewrite or a fusion is the cause. This bisects on where the model is cut off.
  [[noreturn]] void blame_optimizer(int bad, const ingot::TensorRef& output) const {
    double error = error_of(output, bad);
    for (int good = -1; bad - good > 1;) {
      const int middle = (good + bad) / 2;
      const double found = error_of(run(options_.backends, {layers_[middle]}, /*optimize=*/true).output(0), middle);
      (found > options_.tolerance ? bad : good) = middle;
      if (bad == middle) error = found;
    }
    blame(bad, error, ", once the layers up to it are rewritten and fused");
  }

  [[noreturn]] void blame(int index, double error, const std::string& remark) const {
    throw ingot::Error(joined(options_.backends) + " and " + joined(options_.compare_with) +
                       " first differ at layer '" + std::string(graph_.name(layers_[index])) + "' (" +
                       kind_of(graph_[layers_[index]].layer) + "), by a relative error of " + text_of(error) + remark);
  }

  const Job& job_;
  const ingot::Graph& graph_;
  const Options& options_;
  ingot::ThreadPool& pool_;
  std::vector<ingot::NodeId> layers_;
  Session expected_;  // Its outputs are `layers_`.
};

}  // namespace cli
