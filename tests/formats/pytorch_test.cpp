// A PyTorch state_dict as it is saved, against PyTorch's own outputs from data/generate_pytorch.py.
#include <algorithm>
#include <string>

#include "formats/files.hpp"
#include "ingot/builder/builder.hpp"
#include "ingot/formats/cpp/shared_weights.hpp"
#include "ingot/formats/safetensors.hpp"
#include "ingot/network/dynamic/dynamic_network.hpp"
#include "support/catch.hpp"
#include "support/run.hpp"

namespace pytorch_test {

namespace {

using namespace ingot;

Weights pytorch_file(FilterLayout layout = FilterLayout::oihw) {
  return load_safetensors(data_file("pytorch.safetensors"), layout);
}

template <Shape S>
Graph graph_of_module(const std::string& name, auto layer) {
  return record([&](Builder& graph) { output(layer(input<float, S>(graph), name)); });
}

/// Feeds a module's input in as many runs as it takes.
void check_against_pytorch(const std::string& name, const Graph& graph, const Weights& weights = pytorch_file()) {
  CAPTURE(name);
  const Weights file = pytorch_file();
  DynamicNetwork<Reference> net(graph, weights);
  testing::Floats actual;
  for (auto rest = file.at("x." + name).values(); !rest.empty(); rest = rest.subspan(net.input(0).size())) {
    net.bind_input(0, rest.first(net.input(0).size()));
    REQUIRE(net.run() == Status::ok);
    actual.insert(actual.end(), net.output(0).begin(), net.output(0).end());
  }
  const testing::Floats expected = values_of(file.at("y." + name));
  REQUIRE(actual.size() == expected.size());
  CHECK(testing::relative_error({actual}, {expected}) < 1e-5);
}

template <Shape S>
void check_module(const std::string& name, auto layer) {
  check_against_pytorch(name, graph_of_module<S>(name, layer));
}

template <auto L>
Graph graph_of_convolution(const std::string& name) {
  Graph graph;
  graph.add_output(graph.add_with_weights(L, graph.add_input(pytorch_file().at("x." + name).info()), name));
  return graph;
}

std::string refusal_of_weights(const Graph& graph, const Weights& weights = pytorch_file()) {
  return DynamicNetwork<Reference>::create(graph, weights).error();
}

constexpr Shape whole_sequence{4, 2, 2};

}  // namespace

TEST_CASE("PyTorch's filters load, and need their layout stated where the shape fits both") {
  const auto check = []<auto L>(const std::string& name, bool is_ambiguous) {
    const Graph graph = graph_of_convolution<L>(name);
    check_against_pytorch(name, graph);
    if (is_ambiguous) {
      CHECK_THAT(refusal_of_weights(graph, pytorch_file(FilterLayout::by_shape)), contains("fits both filter layouts"));
    } else {
      check_against_pytorch(name, graph, pytorch_file(FilterLayout::by_shape));
    }
  };
  check.operator()<Conv1d{.filters = 2, .kernel = 3, .padding = 1}>("conv1d", true);
  check.operator()<Conv1d{.filters = 6, .kernel = 3, .stride = 2, .groups = 2}>("conv1d_grouped", false);
  check.operator()<Conv2d{.filters = 3, .kernel = 2}>("conv2d", true);
  check.operator()<Conv3d{{.filters = 3, .kernel = 2}, {2}}>("conv3d", true);
  check.operator()<TransposedConv1d{.filters = 3, .kernel = 3, .stride = 2}>("transposed1d", true);
  check.operator()<TransposedConv1d{.filters = 4, .kernel = 2, .groups = 2, .bias = false}>("transposed1d_depthwise",
                                                                                            false);
  check.operator()<TransposedConv2d{.filters = 2, .kernel = 2, .stride = 2}>("transposed2d", true);
  check.operator()<TransposedConv2d{6, {3, 2}, 2, 1, 1, 1, 2}>("transposed2d_grouped", false);
  check.operator()<TransposedConv2d{.filters = 3}>("transposed2d_pointwise", false);
  check.operator()<TransposedConv3d{{.filters = 6, .kernel = 2, .groups = 2}, {2}}>("transposed3d_grouped", false);
}

TEST_CASE("PyTorch's recurrent modules and cells load, whole and as streams") {
  constexpr Shape step{1, 2, 2};
  constexpr Shape block{2, 2, 2};
  check_module<whole_sequence>("lstm", [](auto x, const Name& name) { return lstm<3>(x, name); });
  check_module<whole_sequence>("gru", [](auto x, const Name& name) { return gru<3>(x, name); });
  check_module<whole_sequence>("rnn",
                               [](auto x, const Name& name) { return rnn<3, {.activation = {Op::relu}}>(x, name); });
  check_module<whole_sequence>("lstm_deep", [](auto x, const Name& name) {
    return lstm<{.units = 3, .layers = 2, .bidirectional = true}>(x, name);
  });
  check_module<whole_sequence>(
      "gru_both", [](auto x, const Name& name) { return gru<{.units = 3, .bidirectional = true}>(x, name); });
  check_module<whole_sequence>(
      "gru_both", [](auto x, const Name& name) { return concat(gru<3>(x, name), gru<3, {.reverse = true}>(x, name)); });
  check_module<block>("gru_deep", [](auto x, const Name& name) {
    return streaming_gru<{.units = 3, .layers = 3, .bias = false}>(x, name);
  });
  check_module<block>("lstm", [](auto x, const Name& name) { return streaming_lstm<3>(x, name); });
  check_module<step>("lstm_cell", [](auto x, const Name& name) { return streaming_lstm<3>(x, name); });
  check_module<step>("gru_cell", [](auto x, const Name& name) { return streaming_gru<3>(x, name); });
  check_module<whole_sequence>("rnn_cell", [](auto x, const Name& name) { return rnn<3>(x, name); });
}

TEST_CASE("PyTorch's weights load without a module's name, under a prefix, and into generated code") {
  const auto both_ways = [](auto x, const Name& name) {
    return concat(gru<3>(x, name), gru<3, {.reverse = true}>(x, name));
  };
  const Weights file = pytorch_file();
  Weights bare;
  for (const std::string_view name : file.names_that_start("gru_both."))
    bare.set(std::string(name.substr(9)), file.at(name));
  check_against_pytorch("gru_both", graph_of_module<whole_sequence>("", both_ways), bare);

  Weights all(FilterLayout::ohwi);
  add_weights(all, "inner", file);
  const Graph callee = graph_of_convolution<Conv2d{.filters = 3, .kernel = 2}>("conv2d");
  Graph outer;
  outer.add_output(call(outer, callee, {outer.add_input(file.at("x.conv2d").info())}, "inner")[0]);
  check_against_pytorch("conv2d", outer, all);

  detail::cpp::SharedWeights written;
  const Graph renamed = written.add({graph_of_module<whole_sequence>("gru_both", both_ways), file});
  check_against_pytorch("gru_both", renamed, written.all());
}

TEST_CASE("a filter in Ingot's order loads beside PyTorch's 2-D ones") {
  const Graph graph =
      graph_of_convolution<Conv1d{.filters = 6, .kernel = 3, .stride = 2, .groups = 2}>("conv1d_grouped");
  Weights mixed = pytorch_file();
  mixed.set("conv1d_grouped.weight", mixed.get_filter("conv1d_grouped.weight", {ElementType::f32, {6, 3, 2}}));
  check_against_pytorch("conv1d_grouped", graph, mixed);
}

TEST_CASE("a stored tensor that its layer is declared without is refused") {
  const auto one_way = [](auto x, const Name& name) { return gru<3>(x, name); };
  CHECK_THAT(refusal_of_weights(graph_of_module<whole_sequence>("gru_both", one_way)), contains("_l0_reverse', but"));
  CHECK_THAT(refusal_of_weights(graph_of_module<whole_sequence>("gru_deep", one_way)),
             contains("'gru_deep.bias_ih_l0' is missing"));
  const auto shallow = [](auto x, const Name& name) { return gru<{.units = 3, .layers = 2, .bias = false}>(x, name); };
  CHECK_THAT(refusal_of_weights(graph_of_module<whole_sequence>("gru_deep", shallow)), contains("_l2', but"));
  CHECK_THAT(refusal_of_weights(graph_of_module<whole_sequence>(
                 "gru", [](auto x, const Name& name) { return gru<{.units = 3, .bias = false}>(x, name); })),
             contains("'gru.bias_hh_l0', but"));
  CHECK_THAT(refusal_of_weights(graph_of_convolution<Conv1d{.filters = 2, .kernel = 3, .bias = false}>("conv1d")),
             contains("'conv1d.bias', but"));

  Weights weights;
  weights.set("fc.weight", {2, 2}, testing::Floats(4));
  for (const char* name : {"fc.bias", "fc.inner.bias", "norm.weight", "norm.bias", "norm.running_mean"}) {
    weights.set(name, {2}, testing::Floats(2));
  }
  const auto unbiased = [](auto x, const Name& name) { return dense<{.units = 2, .bias = false}>(x, name); };
  const auto refusal = [&](const char* name, auto layer) {
    return refusal_of_weights(graph_of_module<whole_sequence>(name, layer), weights);
  };
  CHECK_THAT(refusal("fc", unbiased), contains("have 'fc.bias', but the layer that reads 'fc.weight'"));
  CHECK_THAT(refusal("norm", [](auto x, const Name& name) { return rms_norm(x, name); }), contains("'norm.bias'"));
  CHECK_THAT(refusal("norm", [](auto x, const Name& name) { return instance_norm(x, name); }),
             contains("'norm.running_mean'"));
  CHECK(refusal("fc", [&](auto x, const Name& name) { return dense<{.units = 2}>(unbiased(x, name), name); }).empty());
  weights.erase("fc.bias");
  CHECK(refusal("fc", unbiased).empty());
}

}  // namespace pytorch_test
