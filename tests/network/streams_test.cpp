// Streams: chains of narrow layers, histories in rings, short blocks and short buffers, and states that fade.
#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

#include "ingot/ingot.hpp"
#include "random_streams.hpp"
#include "support/catch.hpp"
#include "support/linked_cpu.hpp"
#include "support/many_workers.hpp"
#include "support/run.hpp"

namespace streams_test {

using namespace ingot;
using namespace testing;

using Fast = DynamicNetwork<LinkedCpu>;
using Oracle = DynamicNetwork<Reference>;

Floats copy_of(const auto& view) { return {view.begin(), view.end()}; }

Floats steps_of(const Floats& whole, const AroundAxis& shape, int first, int steps) {
  Floats part;
  for (int i = 0; i < shape.outer; ++i) {
    const float* start = &whole[(std::size_t{1} * i * shape.extent + first) * shape.inner];
    part.insert(part.end(), start, start + std::ptrdiff_t{steps} * shape.inner);
  }
  return part;
}

/// Binds buffers of just these steps of a case's inputs, and gives the outputs.
Outputs play(auto& net, const Case& given, int axis, int first, int steps) {
  const auto around = [&](const Port& port) { return given.graph.shape(port.node).around(axis); };
  std::vector<Floats> inputs;
  Outputs outputs;
  for (int i = 0; i < net.input_count(); ++i)
    net.bind_input(i, inputs.emplace_back(steps_of(given.inputs[i], around(given.graph.inputs[i]), first, steps)));
  for (int i = 0; i < net.output_count(); ++i) {
    const AroundAxis shape = around(given.graph.outputs[i]);
    net.bind_output(i, outputs.emplace_back(shape.outer * steps * shape.inner));
  }
  REQUIRE(net.run(steps) == Status::ok);
  return outputs;
}

void hand_over(auto& from, auto& to) {
  std::vector<std::byte> saved(from.state_bytes());
  REQUIRE((from.save_state(saved) == Status::ok && to.restore_state(saved) == Status::ok));
}

TEST_CASE("random imported stacks in blocks of any length give what the whole signal gives") {
  constexpr int length = 330;
  ManyWorkers workers;
  int chains = 0;
  int taps = 0;
  for (const std::uint32_t seed : seeds(16)) {
    const RandomStack whole(seed, length, false);
    Random random(seed);
    Case given = case_of(whole.graph, seed);
    given.weights = whole.weights;
    const Outputs expected = run_reference(given);
    const int block = random.among({1, 2, 7, 16, 64, 100});
    Fast net(RandomStack(seed, block, true).graph, given.weights);
    Fast shared(net.packed(), {.executor = workers});
    Oracle other(RandomStack(seed, 3, true).graph, given.weights);
    CAPTURE(seed, block, table_of(net.plan()));
    chains += net.plan().count("stream_chain");
    taps += net.plan().count("ring_taps");
    CHECK(net.plan().steps_on("reference") == 0);
    double error = 0;
    for (int done = 0, steps = 0; done < length; done += steps) {
      const bool hands_over = random.one_in(2 + 60 / block);
      const int most = std::min(hands_over ? 3 : block, length - done);
      steps = random.one_in(2) ? most : random.between(1, most);
      if (hands_over) hand_over(net, other);
      const Outputs played = hands_over ? play(other, given, whole.time_axis(), done, steps)
                                        : play(net, given, whole.time_axis(), done, steps);
      if (hands_over) {
        hand_over(other, net);
        hand_over(other, shared);
      } else {
        REQUIRE(play(shared, given, whole.time_axis(), done, steps) == played);
      }
      Outputs wanted;
      for (const Port& port : given.graph.outputs)
        wanted.push_back(
            steps_of(expected[wanted.size()], given.graph.shape(port.node).around(whole.time_axis()), done, steps));
      error = std::max(error, relative_error(played, wanted));
    }
    CHECK(error < tolerance);
  }
  CHECK((chains > 10 && taps > 0));
}

TEST_CASE("random stacks whose block is a range keep their histories in rings") {
  constexpr int length = 250;
  for (const std::uint32_t seed : seeds(12)) {
    const RandomStack whole(seed, length, false);
    const int axis = whole.time_axis();
    Random random(seed);
    Case given = case_of(whole.graph, seed);
    given.weights = whole.weights;
    const Outputs expected = run_reference(given);
    const int bound = random.among({2, 7, 16, 64});
    const Graph graph = RandomStack(seed, up_to(bound), true).graph;
    Fast first(graph, given.weights);
    Fast second(first.packed());
    CAPTURE(seed, bound, table_of(first.plan()));
    CHECK(first.plan().count("ring_taps") >= graph.state_count());
    CHECK(first.plan().count("concat") == 0);
    double error = 0;
    Fast* net = &first;
    for (int done = 0, steps = 0; done < length; done += steps) {
      if (net == &first && done > length / 2) hand_over(first, *(net = &second));
      steps = random.between(1, std::min(bound, length - done));
      const auto part_of = [&](const Floats& values, const Port& port) {
        return steps_of(values, given.graph.shape(port.node).around(axis), done, steps);
      };
      for (int i = 0; i < net->input_count(); ++i) {
        Shape shape = given.graph.shape(given.graph.inputs[i].node);
        shape[axis] = steps;
        net->resize_input(i, shape);
      }
      for (int i = 0; i < net->input_count(); ++i)
        std::ranges::copy(part_of(given.inputs[i], given.graph.inputs[i]), net->input(i).begin());
      REQUIRE(net->run() == Status::ok);
      Outputs played;
      Outputs wanted;
      for (int i = 0; i < net->output_count(); ++i) {
        played.push_back(copy_of(net->output(i)));
        wanted.push_back(part_of(expected[i], given.graph.outputs[i]));
      }
      error = std::max(error, relative_error(played, wanted));
    }
    CHECK(error < tolerance);
  }
}

/// Each output comes straight from a layer that is too wide for a chain.
template <int Batch>
constexpr void wide(Builder& graph) {
  const auto x = input<float, Shape{Batch, 48, 264}>(graph);
  output(causal_conv1d<{.filters = 72, .kernel = 3, .dilation = 2}>(x, "near"));
  output(causal_conv1d<{.filters = 72, .kernel = 2, .dilation = 48}>(x, "far"));
  output(dense<{.units = 136}>(x, "mix"));
  output(causal_conv1d<{.filters = 264, .kernel = 3, .groups = 264}>(x, "few_taps"));
  output(tanh(causal_conv1d<{.filters = 264, .kernel = 9, .groups = 264}>(x, "many_taps")));
}

TEST_CASE("wide products and depthwise layers compute the tiles of a short block's steps and no others") {
  ManyWorkers workers;
  for (const Graph& graph : {record(wide<1>), record(wide<2>)}) {
    const Case given = case_of(graph);
    Fast net(graph, given.weights, {.executor = workers});
    Oracle oracle(graph, given.weights);
    CAPTURE(table_of(net.plan()));
    CHECK((net.plan().count("ring_taps") == 4 && net.plan().count("latest_steps") == 0));
    std::ranges::copy(given.inputs[0], net.input(0).begin());
    std::ranges::copy(given.inputs[0], oracle.input(0).begin());
    for (const int steps : {48, 5, 1, 47, 48, 7}) {
      REQUIRE((net.run(steps) == Status::ok && oracle.run(steps) == Status::ok));
      for (int i = 0; i < net.output_count(); ++i) {
        CAPTURE(steps, i);
        const auto part_of = [&](auto& of, int first, int count) {
          return steps_of(copy_of(of.output(i)), of.output(i).shape().around(1), first, count);
        };
        CHECK(relative_error({part_of(net, 0, steps)}, {part_of(oracle, 0, steps)}) < tolerance);
        // No tile has over 16 rows, so none holds both a filled step and this one.
        if (steps < 8) CHECK(std::ranges::all_of(part_of(net, 24, 1), [](float value) { return value == 0; }));
      }
    }
  }
}

constexpr int block = 12;

constexpr void gated(Builder& graph) {
  const auto first = conv1d<{.filters = 3}>(input<float, Shape{1, block, 1}>(graph), "start");
  const auto last = repeat<2>(first, [](auto x, auto i) {
    const auto both = causal_conv1d<{.filters = 6, .kernel = 3, .dilation = 1 + 9 * i}>(x, Name("conv") + i);
    const auto [signal, gate] = split<-1, 3, 3>(both);
    return x + conv1d<{.filters = 3}>(tanh(signal) * sigmoid(gate), Name("mix") + i);
  });
  output(last);
  output(
      gather<{.axis = 2}>(last, input<std::int32_t, Shape{1}>(graph)));  // A wrong index fails after the chain has run.
}

Floats after_run(auto& net, const Floats& samples) {
  std::ranges::copy(samples, net.template input<0>().begin());
  REQUIRE(net.run(static_cast<int>(samples.size())) == Status::ok);
  return copy_of(net.template output<0>() | std::views::take(3 * samples.size()));
}

TEST_CASE("a typed stack is one kernel, whose histories can be viewed and outlast a failed run") {
  using Net = Network<gated, Cpu<>>;
  static_assert(Net::plan.count("stream_chain") == 1 && Net::plan.steps() == 3, "with the gather and the count");
  const Weights weights = case_of(record(gated)).weights;
  Net net(weights);
  Oracle oracle(record(gated), weights);
  Random random(1);
  const auto agree = [&] {
    const Floats samples = random.values(random.between(1, block));
    return relative_error({after_run(net, samples)}, {after_run(oracle, samples)}) < tolerance;
  };
  for (int i = 0; i < 12; ++i) {
    CHECK(agree());
    std::ranges::fill(net.input<0>(), NAN);
    net.profile(1);
    net.input<1>()[0] = 3;
    CHECK(net.run() == Status::invalid_data);
    net.input<1>()[0] = 0;
  }
  const auto kept = net.state<"conv1.history">();
  for (int i = 0; i < 4; ++i) {
    CHECK(relative_error({copy_of(kept)}, {copy_of(oracle.state("conv1.history"))}) < tolerance);
    kept(0, 2 * i, 1) = oracle.state("conv1.history")(0, 2 * i, 1) = 2;
    CHECK(agree());
  }
  net.reset_state();
  oracle.reset_state();
  CHECK(agree());
}

TEST_CASE("a short buffer takes runs that fit it, and no others") {
  const Weights weights = case_of(record(gated)).weights;
  Fast net(record(gated), weights);
  Oracle oracle(record(gated), weights);
  const Floats samples{0.5F, -1, 0.25F, 1};
  Floats both(3 * samples.size());
  std::ranges::copy(samples, both.begin());
  net.bind_input(0, std::span(both).first(samples.size()));
  net.bind_output(0, both);
  REQUIRE(net.run(4) == Status::ok);
  CHECK(relative_error({both}, {after_run(oracle, samples)}) < tolerance);

  CHECK((net.run(5) == Status::invalid_data && net.run() == Status::invalid_data));
  CHECK_THAT(net.last_error(), contains("number of steps"));
  CHECK(std::ranges::all_of(both, [](float value) { return std::isnan(value); }));
  CHECK_THROWS_WITH(net.bind_output(0, std::span(both).first(4)), contains("needs 36 values"));
  net.bind_output(1, std::span(both).first(2));
  CHECK(net.run(2) == Status::overlapping_outputs);
}

/// As an exporter writes it, with the states as plain inputs and outputs.
Graph recurrent_layer(Cell cell, int steps) {
  constexpr int units = 5;
  const Recurrence layer{.cell = cell};
  Graph graph;
  const auto weight = [&](const Shape& shape, const char* name) {
    return graph.add(Weight{{.shape = shape}}, {}, name);
  };
  const int sums = layer.gates() * units;
  List<NodeId> inputs{graph.add_input({.shape = {steps, 2, 3}}), weight({sums, 3}, "input"), weight({sums}, "bias"),
                      weight({sums, units}, "recurrent"),
                      graph.add_input({.shape = {layer.states(), 2, units}}, "first")};
  if (layer.has_extra()) inputs.push_back(weight({units}, "extra"));
  const Value planes{&graph, graph.add(Recurrent{layer}, inputs)};
  graph.add_output(planes.part(0, 0, 1).reshaped({steps, 2, units}).id);
  graph.add_output(planes.part(1, steps - 1, 1).reshaped({layer.states(), 2, units}).id, "last");
  keep_as_state(graph, "first", "last");
  return graph;
}

TEST_CASE("an imported recurrent layer takes short blocks") {
  for (const Cell cell : {Cell::lstm, Cell::gru_reset_after, Cell::rnn}) {
    const Case given = case_of(recurrent_layer(cell, 20));
    Oracle at_once(given.graph, given.weights);
    Fast net(recurrent_layer(cell, 8), given.weights);
    Floats played;
    for (int done = 0; const int steps : {3, 8, 1, 7, 1}) {
      const Floats part = play(net, given, 0, std::exchange(done, done + steps), steps)[0];
      played.insert(played.end(), part.begin(), part.end());
    }
    CHECK(relative_error({played}, play(at_once, given, 0, 0, 20)) < tolerance);
  }
}

#if defined(__x86_64__) || defined(__aarch64__)
TEST_CASE("a state fades to zero without becoming denormal, and the caller's mode stays") {
  Fast net(record([](Builder& graph) {
    const auto level = state<float, Shape{1}>(graph, "level");
    update(level, level * 0.75F);
    output(level);
  }));
  net.state("level")[0] = 1e-36F;
  for (int i = 0; i < 30; ++i) {
    REQUIRE(net.run() == Status::ok);
    CHECK(std::fpclassify(net.state("level")[0]) != FP_SUBNORMAL);
  }
  CHECK(net.state("level")[0] == 0);

  Fast stateless(record([](Builder& graph) { output(input<float, Shape{1}>(graph) * 0.5F); }));
  stateless.input(0)[0] = std::numeric_limits<float>::min();
  REQUIRE(stateless.run() == Status::ok);
  CHECK(std::fpclassify(stateless.output(0)[0]) == FP_SUBNORMAL);
}
#endif

}  // namespace streams_test
