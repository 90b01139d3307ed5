// Writes a graph and its weights as a TOSA 1.0 file.
#pragma once

#include <filesystem>
#include <ostream>
#include <string>
#include <vector>

#include "ingot/formats/output_folder.hpp"
#include "ingot/formats/tosa/encoder.hpp"
#include "ingot/formats/tosa/refusal.hpp"
#include "ingot/graph/quantisation.hpp"
#include "ingot/graph/unread_weights.hpp"
#include "ingot/tensor/compile_error.hpp"
#include "ingot/tensor/weights.hpp"

namespace ingot::inline INGOT_ABI {
namespace detail::tosa {

/// Walks a graph that has no refusal. Constant nodes are evaluated, and the others mapped.
class Mapper {
 public:
  Mapper(const Graph& graph, const Weights& weights)
      : graph_(graph), weights_(weights), values_(graph.size()), terms_(graph.size()), ranges_(graph.size()) {}

  Block map() {
    for (int i = 0; i < graph_.inputs.size(); ++i) add_input(i);
    const List<bool> needed = needed_nodes(graph_);
    for (NodeId id = 0; id < graph_.size(); ++id) {
      if (!needed[id] || graph_.is<Input>(id)) continue;
      if (graph_[id].constant) {
        values_[id] = evaluate(id);
      } else {
        terms_[id] = map_node(id);
      }
    }
    for (int i = 0; i < graph_.outputs.size(); ++i) add_output(i);
    return builder_.finish();
  }

 private:
  std::string name_of(const Port& port, const char* stem, int index) const {
    return port.name.count > 0 ? std::string(graph_.text(port.name)) : stem + std::to_string(index);
  }
  std::string name_of(NodeId id) const {
    return graph_.name(id).empty() ? kind_of(graph_[id].layer) : std::string(graph_.name(id));
  }

  /// In the file a u8 input or output is an i8 tensor with the same bits, which a RESCALE reads or writes as unsigned.
  void add_input(int index) {
    const Port& port = graph_.inputs[index];
    const auto& [type, shape] = graph_[port.node].info;
    builder_.set_label(name_of(port, "input_", index));
    Term term = builder_.add_input(name_of(port, "input_", index), {carried_as(type), shape});
    if (type == ElementType::u8)
      term = rescaled(term, {.to = ElementType::i8, .input_zero = 128, .input_unsigned = true});
    terms_[port.node] = term;
    ranges_[port.node] = Range::of(type);
  }

  void add_output(int index) {
    const Port& port = graph_.outputs[index];
    Term term = term_of(port.node);
    if (graph_[port.node].info.type == ElementType::u8) {
      term = rescaled(term, {.to = ElementType::i8, .output_zero = 128, .output_unsigned = true});
    }
    builder_.add_output(name_of(port, "output_", index), term);
  }

  std::vector<TensorData> input_values(NodeId id) const {
    std::vector<TensorData> values;
    for (const NodeId input : graph_.inputs_of(id)) values.push_back(values_[input]);
    return values;
  }

  TensorData evaluate(NodeId id) const {
    const TensorInfo& info = graph_[id].info;
    if (graph_.is<Weight>(id)) return StoredWeight(weights_, graph_, id).value();
    if (graph_.is<Reshape>(id)) return values_[graph_.input(id, 0)].reshaped(info.shape);
    std::vector<TensorRef> inputs;
    for (const NodeId input : graph_.inputs_of(id)) inputs.push_back(values_[input].ref());
    TensorData result(info);
    if (reference::evaluate_layer(graph_[id].layer, inputs, result.output_ref()) != Status::ok) {
      fail("layer '" + name_of(id) + "' refused the values of its constant inputs");
    }
    return result;
  }

  Term term_of(NodeId id) {
    if (terms_[id].builder != nullptr) return terms_[id];
    const auto& [type, shape] = graph_[id].info;
    const auto carried = [&, offset = carry_offset(graph_[id].info.type)](int i) {
      const std::int64_t value = reference::load_integer(values_[id].ref(), i);
      if (!std::in_range<std::int32_t>(value)) {
        fail("the constant '" + name_of(id) + "' holds " + std::to_string(value) +
             ", and TOSA's integers have 32 bits");
      }
      return static_cast<double>(value - offset);
    };
    builder_.set_label(name_of(id));
    ranges_[id] = Range::of(values_[id]);
    terms_[id] =
        builder_.constant(carried_as(type) == type ? values_[id] : tabulated({carried_as(type), shape}, carried));
    return terms_[id];
  }

  Term map_node(NodeId id) {
    const List<TensorInfo> infos = graph_.infos_of(graph_.inputs_of(id));
    Site site{{}, infos, graph_[id].info, input_values(id)};
    if (const std::string reason = quantisation_refusal(graph_, id, site.constants); !reason.empty()) fail(reason);
    for (int i = 0; i < tensor_inputs(graph_, id); ++i) {
      site.inputs.push_back(term_of(graph_.input(id, i)));
      site.ranges.push_back(ranges_[graph_.input(id, i)]);
    }
    builder_.set_label(name_of(id));
    try {
      bound_values(id, site);
      return graph_[id].layer.visit([&]<class L>([[maybe_unused]] const L& layer) {
        if constexpr (Mapped<L>) return map_layer(layer, site);
        return Term{};
      });
    } catch (const Error& error) {
      fail(std::string(kind_of(graph_[id].layer)) + " '" + name_of(id) +
           "' cannot be written as TOSA: " + error.what());
    }
  }

  /// Narrower integers wrap as their layers say. An i64 would wrap only in the file, so it is refused.
  void bound_values(NodeId id, Site& site) {
    const ElementType type = site.output.type;
    const Range exact = exact_range(graph_[id].layer, site.ranges, site.infos, site.output);
    site.may_wrap = is_integer(type) && !exact.fits(ElementType::i32);
    if (site.may_wrap && type == ElementType::i64) {
      fail("its i64 values may not fit 32 bits, which is all that TOSA has; clamp its inputs, or compute in i32");
    }
    ranges_[id] = exact.fits(type) ? exact : Range::of(type);
    if (!is_real(type)) return;
    // Rounding may carry a real past its bound, and a half may overflow.
    const double slack = type == ElementType::f32 ? 0x1p-10 * exact.reach() : Range{}.high;
    ranges_[id] = exact + Range{-slack, slack};
  }

  const Graph& graph_;
  const Weights& weights_;
  BlockBuilder builder_;
  std::vector<TensorData> values_;
  Terms terms_;
  std::vector<Range> ranges_;  // Of the nodes that have a term.
};

inline void require_mapping(const Graph& graph) {
  if (graph.outputs.empty()) fail("the graph has no output; mark one with output()");
  std::vector<std::string> lines;
  for (const Name& line : tosa_refusal_list(graph)) lines.push_back(line.str());
  if (!lines.empty()) fail(Error("some layers have no mapping to TOSA:", lines));
}

template <auto GraphFunction>
constexpr Name refusals_of() {
  Name text;
  for (const Name lines = tosa_refusals(record(GraphFunction)); const char c : lines.view())
    text = text + (c == '\n' ? ';' : c);
  return text;
}

}  // namespace detail::tosa

/// The bytes of a .tosa file, in which a batch that a model's file left open is 1. Throws an `Error` that names each
/// layer that has no mapping.
inline std::string to_tosa(const Graph& graph, const Weights& weights = {}) {
  detail::tosa::require_mapping(graph);
  if (const std::string why = detail::unread_weight_refusal(graph, weights); !why.empty()) detail::fail(why);
  return detail::tosa::encode(detail::tosa::Mapper(with_fixed_batch(graph), weights).map());
}

/// Writes a .tosa file. A failure leaves none, and keeps an older one.
inline void save_tosa(const std::filesystem::path& path, const Graph& graph, const Weights& weights = {}) {
  const std::string bytes = to_tosa(graph, weights);
  save_file(path, [&](std::ostream& file) { file << bytes; });
}

/// The same for a graph function. A layer that has no mapping fails to compile.
template <auto GraphFunction>
void save_tosa([[maybe_unused]] const std::filesystem::path& path, [[maybe_unused]] const Weights& weights = {}) {
  if constexpr (maps_to_tosa<GraphFunction>) {
    save_tosa(path, record(GraphFunction), weights);
  } else {
    constexpr auto why = detail::to_sentence<&detail::tosa::refusals_of<GraphFunction>>();
    static_assert(detail::mistake<why>, "a layer has no mapping to TOSA");
  }
}

}  // namespace ingot::inline INGOT_ABI
