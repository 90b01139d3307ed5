// Attention, its cache, rotary embedding, and the fusions of a decoder on weights in blocks.
#include <algorithm>
#include <cstddef>
#include <vector>

#include "ingot/builder/builder.hpp"
#include "ingot/network/dynamic/dynamic_network.hpp"
#include "support/catch.hpp"
#include "support/linked_cpu.hpp"
#include "support/many_workers.hpp"
#include "support/random_blocks.hpp"
#include "support/run.hpp"
#include "support/run_tensors.hpp"

namespace language_test {

using namespace ingot;
using namespace testing;

namespace {

using Net = DynamicNetwork<LinkedCpu>;

/// The portable kernels decode blocks to f32 at load.
constexpr bool keeps_blocks = INGOT_HAS(INGOT_PORTABLE) == 0;

struct Heads {
  int batch = 1;
  int heads = 1;
  int key_heads = 1;
  int size = 8;
  int pairs = 0;
  bool interleaved = false;

  int width() const { return (heads + 2 * key_heads) * size + 2 * pairs; }

  /// Its one input has each token's Q, K, V and angles.
  Graph graph(const Attention& layer, Extent tokens) const {
    Graph made;
    const Value all{&made, made.add_input({ElementType::f32, {batch, tokens, width()}})};
    const auto operand = [&](int first, int count, bool turns) {
      const Value x = all.part(2, first * size, count * size).reshaped({batch, all.extent(1), count, size});
      if (!turns || pairs == 0) return x;
      return x.then(Rotary{interleaved}, all.part(2, width() - 2 * pairs, pairs), all.part(2, width() - pairs, pairs));
    };
    const Value queries = operand(0, heads, true);
    const Value keys = operand(heads, key_heads, true);
    made.add_output(queries.then(layer, keys, operand(heads + key_heads, key_heads, false)).id);
    return made;
  }
};

/// Some tokens of [batch, tokens, width].
Floats tokens_of(const Floats& all, int batch, int tokens, int first, int count) {
  const std::ptrdiff_t width = std::ssize(all) / batch / tokens;
  Floats some;
  for (int member = 0; member < batch; ++member) {
    const auto start = all.begin() + (member * tokens + first) * width;
    some.insert(some.end(), start, start + count * width);
  }
  return some;
}

Floats feed(Net& net, const Heads& heads, const Floats& values) {
  const int count = static_cast<int>(values.size()) / heads.batch / heads.width();
  const TensorData result = run_instance(net, {TensorData({heads.batch, count, heads.width()}, values)})[0];
  return {result.values().begin(), result.values().end()};
}

constexpr int width = 64;

constexpr void typed_layer(Builder& graph) {
  const auto tokens = input<std::int32_t, Shape{1, up_to(20)}>(graph);
  const auto table = in_blocks<8>(constant<float, Shape{50, width}>(graph, "table"));
  const auto x = gather(table, tokens);
  const auto angles =
      reshape<Shape{1, -1, 1}>(cast<float>(cache_positions(x))) * constant<float, Shape{8}>(graph, "rates");
  const auto normalised = rms_norm(x, "norm");
  const auto project = [&](const char* name) {
    const auto matrix = in_blocks<4>(constant<float, Shape{width, width}>(graph, name));
    return reshape<Shape{1, -1, 4, 16}>(dense<{width, false}>(normalised, matrix));
  };
  const auto mixed = dot_product_attention<{.causal = true, .capacity = 20}>(
      rotary_embedding(project("q"), cos(angles), sin(angles)),
      rotary_embedding(project("k"), cos(angles), sin(angles)), project("v"));
  output(dense<{50, false}>(reshape<Shape{1, -1, width}>(mixed), table));
}

}  // namespace

TEST_CASE("attention with a cache gives in pieces what attention without one gives at once") {
  ManyWorkers pool;
  for (const std::uint32_t seed : seeds(24)) {
    CAPTURE(seed);
    Random random(seed);
    Heads heads{random.between(1, 2), 0, random.between(1, 2), random.among({6, 16, 40, 72})};
    heads.heads = heads.key_heads * random.among({1, 2, 3, 7});
    heads.pairs = random.among({0, 1, heads.size / 2, heads.size / 2});
    heads.interleaved = random.one_in(2);
    const int tokens = seed % 6 == 0 ? 150 : random.between(2, 35);
    Attention layer{.causal = true, .window = random.among({0, 0, 1, 9}), .scale = random.among({0.F, 0.7F})};
    const Case whole{heads.graph(layer, tokens), {}, {random.values(heads.batch * tokens * heads.width())}};
    const Floats expected = run_reference(whole)[0];
    CHECK(relative_error(run_cpu(whole), {expected}) < tolerance);
    const Plan fused = cpu_plan(whole.graph);
    CHECK(fused.count("attention") == 1);
    CHECK(fused.count("broadcast") + fused.steps_on("reference") == 0);

    layer.capacity = tokens;
    layer.cache_type = seed % 2 == 0 ? ElementType::f32 : ElementType::f16;
    const Model model{heads.graph(layer, up_to(tokens))};
    Net net(model.graph);
    Net threaded(net.packed(), {.executor = pool});
    CHECK(net.plan().count(heads.pairs > 0 ? "rotary+cached_attention" : "cached_attention") == 1);
    for (int done = 0; done < tokens;) {
      const int count = random.one_in(2) ? 1 : random.between(1, tokens - done);
      const Floats given = tokens_of(whole.inputs[0], heads.batch, tokens, done, count);
      const Floats actual = feed(net, heads, given);
      // A half keeps eleven bits.
      CHECK(relative_error({actual}, {tokens_of(expected, heads.batch, tokens, done, count)}) <
            (seed % 2 == 0 ? tolerance : 0x1p-9));
      CHECK(feed(threaded, heads, given) == actual);
      if (done == 0 && tokens < 40) {
        const TensorData slow = run_reference(model, {TensorData({heads.batch, count, heads.width()}, given)})[0];
        CHECK(relative_error({actual}, {{slow.values().begin(), slow.values().end()}}) <
              (seed % 2 == 0 ? tolerance : 0x1p-11));
      }
      CHECK(net.cache_length() == (done += count));
    }
  }
}

TEST_CASE("a cache is rolled back, saved and restored, and a full one loses nothing") {
  const Heads heads{1, 4, 2, 24, 12};
  Net net(heads.graph({.causal = true, .capacity = 30}, up_to(30)));
  Random random(1);
  const Floats start = random.values(19 * heads.width());
  const Floats next = random.values(heads.width());
  const auto saved = [](Net& from) {
    std::vector<std::byte> bytes(from.state_bytes());
    REQUIRE(from.save_state(bytes) == Status::ok);
    return bytes;
  };
  feed(net, heads, start);
  const std::vector<std::byte> state = saved(net);
  const Floats expected = feed(net, heads, next);

  CHECK(net.roll_back(21) == Status::invalid_data);
  feed(net, heads, random.values(9 * heads.width()));
  net.resize_input(0, {1, 2, heads.width()});
  CHECK(net.run() == Status::cache_full);
  CHECK_THAT(net.last_error(), contains("29 of 30"));
  CHECK(net.roll_back(19) == Status::ok);
  CHECK(saved(net) == state);  // Nothing is left of the later tokens.
  CHECK(feed(net, heads, next) == expected);

  Net other(net.packed());
  CHECK(other.restore_state(std::span(state).first(state.size() - 1)) == Status::invalid_data);
  CHECK(other.restore_state(state) == Status::ok);
  CHECK(feed(other, heads, next) == expected);
  other.reset_state();
  CHECK(other.state_bytes() < 100);
  feed(other, heads, start);
  CHECK(saved(other) == state);
}

TEST_CASE("a decoder's layer on blocks is five steps") {
  for (const BlockType type : {BlockType::q4_0, BlockType::q5_k, BlockType::q8_zero}) {
    for (const int tokens : {1, 7}) {
      CAPTURE(detail::traits_of(type).name, tokens);
      CaseBuilder builder(tokens);
      Graph& graph = builder.graph();
      const auto dense = [&](Value x, int units, BlockType own) {
        const Value matrix{&graph, random_blocks(builder, own, units, x.shape()[-1], false)};
        return x.then(Dense{units}, matrix, Value{&graph, builder.constant({units})});
      };
      const auto norm = [&](Value x) {
        return x.then(LayerNorm{1e-5F, -1, false, Statistic::rms}, Value{&graph, builder.constant({256})});
      };
      Value x{&graph, builder.input({1, tokens, 256})};
      const Value cosines{&graph, builder.input({1, tokens, 4})};
      const Value sines{&graph, builder.input({1, tokens, 4})};
      Value y = norm(x);
      const Value queries = dense(y, 256, type).reshaped({1, tokens, 32, 8}).then(Rotary{}, cosines, sines);
      const Value keys = dense(y, 8, type).reshaped({1, tokens, 1, 8}).then(Rotary{}, cosines, sines);
      const Value values = dense(y, 8, BlockType::q6_k).reshaped({1, tokens, 1, 8});
      y = queries.then(Attention{.causal = true, .capacity = 9, .cache_type = ElementType::f32}, keys, values);
      x = x + dense(y.reshaped({1, tokens, 256}), 256, type);
      y = norm(x);
      const Value gate = dense(y, 256, type).map(Op::silu);
      const Case given = builder.finish({(x + dense(gate * dense(y, 256, type), 256, type)).id});

      const Plan plan = cpu_plan(given.graph);
      INFO(table_of(plan));
      CHECK(plan.count("rotary+cached_attention") == 1);
      if (keeps_blocks) {
        CHECK(plan.count("norm+block_dense") + plan.count("norm+gated_block_dense") == 2);
        CHECK(plan.count("block_dense+add") == 2);
        CHECK(plan.steps() == 6);  // One counts the cache's length.
      }
      Tensors inputs;
      for (int i = 0; i < 3; ++i) inputs.emplace_back(given.graph.shape(given.graph.inputs[i].node), given.inputs[i]);
      const auto floats = [](const Tensors& outputs) {
        return Outputs{{outputs[0].values().begin(), outputs[0].values().end()}};
      };
      const Model model{given.graph, given.weights};
      CHECK(relative_error(floats(run_cpu(model, inputs)), floats(run_reference(model, inputs))) < tolerance);
    }
  }
}

TEST_CASE("rows of blocks are gathered, and a product with the same blocks shares them") {
  for (const BlockType type : block_types()) {
    CAPTURE(detail::traits_of(type).name);
    CaseBuilder builder(1);
    const NodeId indices = builder.graph().add_input({ElementType::i64, {3}});
    const NodeId table = random_blocks(builder, type, 64, 256, false);
    const NodeId rows = builder.add(Gather{}, {table, indices});
    const Case given = builder.finish({rows, builder.add(Dense{64, false}, {rows, table})});
    const Model model{given.graph, given.weights};
    const WeightCache cache;
    Net net(Net::prepare(model.graph, model.weights, cache));
    if (keeps_blocks) CHECK(cache.bytes() < 1.05 * static_cast<double>(model.weights.begin()->second.bytes().size()));
    const Tensors inputs{TensorData({3}, std::vector<std::int64_t>{33, -1, 0})};
    const Tensors actual = run_instance(net, inputs);
    const Tensors expected = run_reference(model, inputs);
    for (const int i : {0, 1}) {
      CHECK(relative_error({{actual[i].values().begin(), actual[i].values().end()}},
                           {{expected[i].values().begin(), expected[i].values().end()}}) < 1e-5);
    }
    net.input<std::int64_t>(0)[1] = 64;
    CHECK(net.run() == Status::invalid_data);
  }
}

TEST_CASE("weights that are put into blocks keep their values to half a step, at any size") {
  for (const int bits : {4, 8}) {
    for (const float size : {1e-20F, 1.F, 1e20F}) {
      CaseBuilder builder(1);
      const EncodeBlocks encode{bits};
      const NodeId bytes = builder.add(encode, {builder.input({3, 64}, -size, size)});
      const Case given = builder.finish({builder.add(DecodeBlocks{encode.type()}, {bytes})});
      const Floats decoded = run_reference(given)[0];
      double squares = 0;
      for (int i = 0; i < 192; ++i)
        squares += std::pow((decoded[i] - given.inputs[0][i]) / size * (1 << (bits - 1)), 2);
      CHECK(std::sqrt(squares / 192) < 0.33);  // Plain rounding gives 0.29 of a step.
    }
  }
}

TEST_CASE("a typed decoder takes its tokens in any pieces") {
  Weights weights;
  Random random(1);
  for (const char* name : {"q", "k", "v"}) weights.set(name, {64, 64}, random.values(64 * 64, -0.2F, 0.2F));
  weights.set("table", {50, 64}, random.values(50 * 64));
  weights.set("rates", {8}, random.values(8));
  weights.set("norm.weight", {64}, random.values(64));
  Net net(record(typed_layer), weights);
  CHECK(net.plan().count("rotary+cached_attention") == 1);
  CHECK(net.plan().count("norm+block_dense") == (keeps_blocks ? 1 : 0));
  const auto last_scores = [&](const std::vector<std::int32_t>& tokens) {
    const TensorData scores = run_instance(net, {TensorData({1, static_cast<int>(tokens.size())}, tokens)})[0];
    return Outputs{{scores.values().end() - 50, scores.values().end()}};
  };
  const Outputs at_once = last_scores({3, 1, 4, 1, 5, 9});
  net.roll_back(5);
  CHECK(relative_error(last_scores({9}), at_once) < 0.01);
  CHECK(relative_error(last_scores({9}), at_once) > 0.02);
}

}  // namespace language_test
