// One step of a decoder of SmolLM2-135M's shape in Q4_0, with the weight names of decoder_peer.py.
#pragma once

#include <string>

#include "ingot/graph/composites/attention.hpp"
#include "ingot/graph/composites/norms.hpp"

/// The cache has room for `positions`, in whole 128s. SmolLM2 has 9 heads, and the widths grow with their number.
inline ingot::Graph decoder_step(ingot::Extent tokens, int positions, int all_heads) {
  using namespace ingot;
  const int width = 64 * all_heads;
  const int hidden = width / 3 * 8;
  Graph graph;
  const auto weight = [&](const std::string& name, const TensorInfo& info) {
    return Value{&graph, graph.add(Weight{info}, {}, name.c_str())};
  };
  const auto matrix = [&](const std::string& name, int units, int depth) {
    return weight(name, {ElementType::u8, {units, depth / 32 * 18}}).then(DecodeBlocks{BlockType::q4_0});
  };
  const auto dense = [&](Value x, const std::string& name, int units) {
    return x.then(Dense{units, false}, matrix(name, units, x.shape()[-1]));
  };
  const auto norm = [&](Value x, const std::string& name) {
    return x.then(LayerNorm{1e-5F, -1, false, Statistic::rms}, weight(name, {.shape = {width}}));
  };

  const Value token{&graph, graph.add_input({ElementType::i32, {1, tokens}})};
  tokens = token.shape().at(1);
  const Value embedding = matrix("embedding", 49152, width);
  Value x = embedding.then(Gather{}, token);
  const Value angles =
      x.then(CachePositions{}).cast(ElementType::f32).reshaped({1, tokens, 1}) * weight("rates", {.shape = {1, 1, 32}});
  const Value cosines = angles.map(Op::cos);
  const Value sines = angles.map(Op::sin);
  for (int i = 0; i < 30; ++i) {
    const std::string layer = std::to_string(i) + ".";
    Value y = norm(x, layer + "norm1");
    const auto heads = [&](const char* name, int count) {
      return dense(y, layer + name, 64 * count).reshaped({1, tokens, count, 64});
    };
    const Value queries = heads("query", all_heads).then(Rotary{}, cosines, sines);
    const Value keys = heads("key", all_heads / 3).then(Rotary{}, cosines, sines);
    y = queries.then(Attention{.causal = true, .capacity = detail::round_up(positions, 128)}, keys,
                     heads("value", all_heads / 3));
    x = x + dense(y.reshaped({1, tokens, width}), layer + "output", width);
    y = norm(x, layer + "norm2");
    const Value gate = dense(y, layer + "gate", hidden).map(Op::silu);
    x = x + dense(gate * dense(y, layer + "up", hidden), layer + "down", width);
  }
  graph.add_output(norm(x, "norm").then(Dense{49152, false}, embedding).id);
  return graph;
}
