// A plan as a Graphviz drawing.
#pragma once

#include <locale>
#include <map>
#include <set>
#include <sstream>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "ingot/graph/plan.hpp"
#include "ingot/report/plan_table.hpp"
#include "ingot/report/sections.hpp"
#include "ingot/report/short_name.hpp"

namespace ingot::inline INGOT_ABI {
namespace detail {

/// Text for the inside of a quoted label, which Graphviz then shows as it is.
inline std::string dot_escaped(std::string_view text) {
  std::string escaped;
  for (const char c : printable(text)) {
    switch (c) {
      case '"': escaped += "\\\""; break;
      case '\\': escaped += "\\\\"; break;
      case '&': escaped += "&amp;"; break;
      default: escaped += c;
    }
  }
  return escaped;
}

/// Draws the steps of a plan, some alone and some folded into one box for their section.
class Drawing {
 public:
  explicit Drawing(const Plan& plan) : plan_(plan), graph_(plan.graph), box_of_(graph_.size(), -1) {
    dot_.imbue(std::locale::classic());
    dot_ << "digraph plan {\n  node [shape=box, colorscheme=pastel19];\n";
    if (plan.steps() > most_alone) fold_sections();
    for (NodeId id = 0; id < graph_.size(); ++id) {
      if (graph_[id].constant) continue;
      if (box_of_[id] < 0) draw_alone(box_of_[id] = id);
      for (const NodeId input : graph_.inputs_of(id)) {
        if (graph_[input].constant || box_of_[input] == box_of_[id]) continue;
        if (edges_.emplace(box_of_[input], box_of_[id]).second)
          dot_ << "  n" << box_of_[input] << " -> n" << box_of_[id] << ";\n";
      }
    }
    for (int i = 0; i < graph_.outputs.size(); ++i) {
      const Port& output = graph_.outputs[i];
      dot_ << "  out" << i << " [shape=oval, label=\"output " << i << " "
           << dot_escaped(short_name(graph_.text(output.name))) << "\"];\n  n"
           << (box_of_[output.node] >= 0 ? box_of_[output.node] : output.node) << " -> out" << i << ";\n";
    }
    dot_ << "}\n";
  }

  std::string text() const { return dot_.str(); }

 private:
  static constexpr int most_alone = 150;

  void draw_alone(NodeId id) {
    dot_ << "  n" << id << " [label=\"";
    if (!graph_.name(id).empty()) dot_ << dot_escaped(short_name(graph_.name(id))) << "\\n";
    dot_ << dot_escaped(plan_.operations(id).view()) << "\\n"
         << result_text(graph_[id]) << "\\n"
         << dot_escaped(kernel_text(plan_, id)) << "\", style=";
    if (plan_.placements[id].runs) {
      dot_ << "filled, fillcolor=" << graph_[id].backend % 8 + 2 << "];\n";
    } else {
      dot_ << "dashed];\n";
    }
  }

  /// The first section of each form stays open, while there is room.
  void fold_sections() {
    std::vector<NodeId> steps;
    std::vector<std::string_view> names;
    for (NodeId id = 0; id < graph_.size(); ++id) {
      if (!plan_.placements[id].runs) continue;
      steps.push_back(id);
      names.push_back(graph_.name(id));
    }
    std::set<std::map<std::string, int>> forms;
    int room = most_alone / 2;
    for (const Section& section : sections_of(names)) {
      std::map<std::string, int> counts;
      for (int i = section.begin; i < section.end; ++i) {
        const Node& node = graph_[steps[i]];
        ++counts[joined({kind_of(node.layer), " on ", plan_.backends[node.backend].name})];
      }
      const int length = section.end - section.begin;
      if (forms.insert(counts).second && length <= room) {
        room -= length;
        continue;
      }
      const NodeId last = steps[section.end - 1];
      for (NodeId id = section.begin > 0 ? steps[section.begin - 1] + 1 : 0; id <= last; ++id) {
        if (!graph_[id].constant && !graph_.is<Input>(id)) box_of_[id] = last;
      }
      dot_ << "  n" << last << " [shape=box3d, label=\"" << dot_escaped(short_name(section.title())) << "\\n";
      for (const auto& [kind, count] : counts) dot_ << count << " " << dot_escaped(kind) << "\\n";
      dot_ << result_text(graph_[last]) << "\"];\n";
    }
  }

  const Plan& plan_;
  const Graph& graph_;
  std::vector<NodeId> box_of_;  // By node.
  std::set<std::pair<NodeId, NodeId>> edges_;
  std::ostringstream dot_;
};

}  // namespace detail

/// The plan in the DOT language, without its constants. Each back end has a colour, and views are dashed. Beyond 150
/// steps, sections that repeat an earlier one or find no room are one box each.
inline std::string to_graphviz(const Plan& plan) { return detail::Drawing(plan).text(); }

}  // namespace ingot::inline INGOT_ABI
