// Single layers as whole graphs, with the weight names of layers_peer.py.
#pragma once

#include "ingot/graph/composites/attention.hpp"
#include "ingot/graph/graph.hpp"

inline ingot::Graph matmul_layer(int batch, int m, int k, int n, bool transposed) {
  ingot::Graph graph;
  const ingot::NodeId left = graph.add_input({.shape = {batch, m, k}});
  const ingot::NodeId right = graph.add_input({.shape = {batch, transposed ? n : k, transposed ? k : n}});
  graph.add_output(graph.add(ingot::MatMul{.transpose_b = transposed}, {left, right}));
  return graph;
}

/// This and the pool keep the image's size.
inline ingot::Graph conv_layer(int batch, int side, int channels, int kernel, int groups) {
  ingot::Graph graph;
  const ingot::Conv2d layer{.filters = channels, .kernel = kernel, .padding = kernel / 2, .groups = groups};
  graph.add_output(graph.add_with_weights(layer, graph.add_input({.shape = {batch, side, side, channels}}), "conv"));
  return graph;
}

inline ingot::Graph max_pool_layer(int batch, int side, int channels, int kernel) {
  ingot::Graph graph;
  const ingot::Pool2d layer{.kernel = kernel, .stride = 1, .padding = kernel / 2};
  graph.add_output(graph.add(layer, {graph.add_input({.shape = {batch, side, side, channels}})}));
  return graph;
}

inline ingot::Graph attention_layer(int batch, int heads, int queries, int keys, int size, bool causal) {
  ingot::Graph graph;
  const auto input = [&](int tokens) {
    return ingot::Value{&graph, graph.add_input({.shape = {batch, tokens, heads, size}})};
  };
  const ingot::Value q = input(queries);
  const ingot::Value k = input(keys);
  graph.add_output(q.then(ingot::Attention{.causal = causal}, k, input(keys)).id);
  return graph;
}
