// State and streams, called graphs, strided inputs, and weights and threads that networks share.
#include <algorithm>
#include <array>
#include <atomic>
#include <cmath>
#include <future>
#include <sstream>
#include <thread>

#include "ingot/ingot.hpp"
#include "support/catch.hpp"
#include "support/linked_cpu.hpp"
#include "support/run.hpp"

namespace deployment_test {

using namespace ingot;
using namespace testing;

namespace {

using Dynamic = DynamicNetwork<LinkedCpu>;

Floats copy_of(const auto& view) { return {view.begin(), view.end()}; }

constexpr void running_sum(Builder& graph) {
  const auto total = state<float, Shape{2}>(graph, "total");
  const auto x = input<float, Shape{2}>(graph, "x");
  update(total, total + x);
  output(total, "before");
}

/// The weights of all its forms have the same names.
template <int Steps, bool Streams>
constexpr void effect(Builder& graph) {
  const auto x = input<float, Shape{2, Steps, 3}>(graph);
  constexpr Conv1d first{.filters = 5, .kernel = 3, .dilation = 4};
  constexpr Conv1d second{.filters = 4, .kernel = 2};
  if constexpr (Streams) {
    const auto y = transpose<1, 0, 2>(causal_conv1d<second>(tanh(causal_conv1d<first>(x, "a")), "b"));
    output(streaming_rnn<3>(streaming_gru<9>(streaming_lstm<19>(y, "lstm"), "gru"), "rnn"));
  } else {
    const auto inner = tanh(conv1d<first>(pad<{{0, 8, 0}, {0, 0, 0}}>(x), "a"));
    const auto y = transpose<1, 0, 2>(conv1d<second>(pad<{{0, 1, 0}, {0, 0, 0}}>(inner), "b"));
    output(rnn<3>(gru<9>(lstm<19>(y, "lstm"), "gru"), "rnn"));
  }
}

constexpr int signal_steps = 40;

/// Feeds steps of a case's signal, with NaN in the rest of the block, and appends the valid outputs.
void feed(Dynamic& net, const Case& given, int first, int steps, Floats& outputs) {
  const auto block = net.input(0);
  std::ranges::fill(block, NAN);
  for (int batch = 0; batch < 2; ++batch) {
    std::copy_n(&given.inputs[0][(batch * signal_steps + first) * 3], steps * 3, &block(batch, 0, 0));
  }
  REQUIRE(net.run(steps) == Status::ok);
  outputs.insert(outputs.end(), net.output(0).begin(), net.output(0).begin() + steps * 2 * 3);
}

constexpr void scaled(Builder& graph) {
  const auto y = input<float, Shape{2}>(graph, "x") * constant<float, Shape{}>(graph, "factor");
  output(y, "y");
  output(reduce_sum<0>(y), "sum");
}

template <int Batch, int Tokens>
constexpr void encoder(Builder& graph) {
  const auto x = input<float, Shape{Batch, Tokens, 8}>(graph) + constant<float, Shape{8}>(graph, "shift");
  output(dense<{.units = 24}>(x, "fc"));
}

}  // namespace

TEST_CASE("a state is updated, reset, saved and restored") {
  using Net = Network<running_sum, Cpu<>>;
  static_assert(Net::plan.graph.input_count() == 1 && Net::plan.graph.output_count() == 1);
  alignas(alignment) std::array<std::byte, Net::arena_bytes + 1> arena{};
  Net net(Weights{}, {.arena = arena});
  const auto after_run = [&](Net& network) {
    arena.fill(std::byte{0xff});
    std::ranges::copy(Floats{1, 10}, network.input<0>().begin());
    REQUIRE(network.run() == Status::ok);
    return copy_of(network.output<0>());
  };
  CHECK(after_run(net) == Floats{0, 0});
  CHECK(after_run(net) == Floats{1, 10});
  net.profile();
  CHECK(copy_of(net.state<"total">()) == Floats{2, 20});

  std::vector<std::byte> saved(net.state_bytes());
  REQUIRE(net.save_state(saved) == Status::ok);
  net.reset_state();
  CHECK(after_run(net) == Floats{0, 0});
  Net other(net.packed());
  REQUIRE(other.restore_state(saved) == Status::ok);
  CHECK(after_run(other) == Floats{2, 20});
  other.state<0>()[1] = 7;
  CHECK(after_run(other) == Floats{3, 7});

  Dynamic renamed(record([](Builder& graph) {
    const auto another = state<float, Shape{2}>(graph, "another");
    update(another, another);
    output(another);
  }));
  REQUIRE(renamed.state_bytes() == saved.size());
  CHECK(renamed.restore_state(saved) == Status::invalid_data);
  CHECK(net.restore_state(std::span(saved).first(9)) == Status::invalid_data);
  CHECK(net.save_state(std::span(saved).first(9)) == Status::invalid_data);
  CHECK(copy_of(net.state<0>()) == Floats{1, 10});
}

TEST_CASE("states may swap, and a run that fails leaves them alone") {
  Dynamic net(record([](Builder& graph) {
    const auto a = state<float, Shape{1}>(graph, "a");
    const auto b = state<float, Shape{1}>(graph, "b");
    update(a, b);
    update(b, a + 1);
    output(gather(b, input<std::int32_t, Shape{1}>(graph)));
  }));
  for (int i = 0; i < 3; ++i) REQUIRE(net.enqueue() == Status::ok);
  net.wait();
  net.input<std::int32_t>(0)[0] = 5;
  CHECK(net.run() == Status::invalid_data);
  CHECK(Floats{net.state("a")[0], net.state("b")[0]} == Floats{1, 2});
  CHECK_THROWS_WITH(net.input("a"), contains("no input named 'a'"));
  CHECK_THROWS_WITH(net.state("c"), contains("no state named 'c'; the graph has 'a' 'b'"));
}

TEST_CASE("an input and an output become a state") {
  const Graph unpaired = record([](Builder& graph) {
    const auto total = input<float, Shape{2}>(graph, "total");
    const auto sum = total + input<float, Shape{2}>(graph, "x");
    output(sum, "next");
    output(reduce_sum<0>(sum), "all");
  });
  Graph graph = unpaired;
  CHECK_THROWS_WITH(keep_as_state(graph, "total", "all"), contains("'total' is f32[2], but its next value is"));
  CHECK_THROWS_WITH(keep_as_state(graph, "totl", "next"), contains("no input named 'totl'; the graph has 'total' 'x'"));
  keep_as_state(graph, "total", "next");
  Dynamic net(graph);
  REQUIRE((net.input_count() == 1 && net.output_count() == 1));
  std::ranges::fill(net.input(0), 2);
  for (const float expected : {4.F, 8.F, 12.F}) CHECK((net.run() == Status::ok && net.output(0)[0] == expected));

  const auto twice = [](Builder& builder) {
    const auto x = state<float, Shape{1}>(builder);
    update(x, x + 1);
    update(x, x + 2);
  };
  CHECK_THROWS_WITH(record(twice), contains("only once"));
  CHECK_THROWS_WITH(update(Tensor<float, Shape{2}>{&graph, 1}, Tensor<float, Shape{2}>{&graph, 2}),
                    contains("state()"));
}

TEST_CASE("a stream in blocks of any length equals the whole signal") {
  for (std::uint32_t seed = 1; seed <= 10; ++seed) {
    const Case given = case_of(record(effect<signal_steps, false>), seed);
    Dynamic blocks(record(effect<6, true>), given.weights);
    Dynamic samples(record(effect<1, true>), given.weights);
    std::vector<std::byte> saved(blocks.state_bytes());
    Random random(seed);
    Floats streamed;
    for (int done = 0; done < signal_steps;) {
      const int steps = std::min(random.between(0, 6), signal_steps - done);
      if (steps == 1 && random.one_in(2)) {  // A state does not depend on the block's length.
        REQUIRE((blocks.save_state(saved) == Status::ok && samples.restore_state(saved) == Status::ok));
        feed(samples, given, done, 1, streamed);
        REQUIRE((samples.save_state(saved) == Status::ok && blocks.restore_state(saved) == Status::ok));
      } else {
        feed(blocks, given, done, steps, streamed);
      }
      done += steps;
      CHECK((blocks.run(7) == Status::invalid_data && blocks.run(-1) == Status::invalid_data));
    }
    CHECK(relative_error({streamed}, run_reference(given)) < tolerance);
    CHECK(samples.run(2) == Status::invalid_data);
  }
}

TEST_CASE("a graph is called inside another, with its weights and states") {
  Weights two;
  Weights three;
  two.set("factor", {}, Floats{2});
  three.set("factor", {}, Floats{3});
  Weights all;
  add_weights(all, "", two);
  add_weights(all, "second", three);
  CHECK_THROWS_WITH(add_weights(all, "", three), contains("two weights named 'factor'"));

  Dynamic net(record([](Builder& graph) {
                const auto [y, sum] = call<scaled>(input<float, Shape{2}>(graph));
                output(call<running_sum>("sum", std::get<0>(call<scaled>("second", y))) + sum);
              }),
              all);
  std::ranges::copy(Floats{1, 10}, net.input(0).begin());
  net.run();
  net.run();
  CHECK(copy_of(net.output(0)) == Floats{28, 82});
  CHECK(copy_of(net.state("sum.total")) == Floats{12, 120});

  Graph graph;
  const NodeId wrong = graph.add_input({.shape = {3}});
  CHECK_THROWS_WITH(call(graph, record(scaled), {wrong}),
                    contains("input 0 of the called graph is f32[2], not f32[3]"));
  CHECK_THROWS_WITH(call(graph, record(scaled), {wrong, wrong}), contains("takes 1 inputs, not 2"));
}

TEST_CASE("an input's rows may lie apart") {
  Dynamic net(record([](Builder& graph) { output(cast<float>(input<std::uint8_t, Shape{1, 2, 2, 1}>(graph))); }));
  std::array<std::uint8_t, 8> frame{0, 1, 2, 3, 4, 5, 6, 7};
  const auto result = [&] { return net.run(), copy_of(net.output(0)); };
  net.bind_input(0, std::span(frame).subspan(1), {.bytes = 5});
  CHECK(result() == Floats{1, 2, 6, 7});
  frame[6] = 60;
  CHECK(result() == Floats{1, 2, 60, 7});
  net.bind_input(0, frame, {.bytes = 2, .axes = 1});
  CHECK(result() == Floats{0, 2, 4, 60});
  net.bind_input(0, std::span(frame).last(4));
  CHECK(result() == Floats{4, 5, 60, 7});
  CHECK_THROWS_WITH(net.bind_input(0, frame, {.bytes = 1}), contains("2 rows of 2 bytes") && contains("overlap"));
  CHECK_THROWS_WITH(net.bind_input(0, frame, {.bytes = 7}), contains("do not fit the buffer's 8 bytes"));
  CHECK_THROWS_WITH(net.bind_input(0, frame, {.bytes = 4, .axes = 5}), contains("cannot have 5 axes"));
  CHECK(result() == Floats{4, 5, 60, 7});
}

TEST_CASE("a resize reads a frame's bytes itself") {
  for (std::uint32_t seed = 1; seed <= 20; ++seed) {
    Random random(seed);
    const Shape shape{random.between(1, 2), random.between(1, 20), random.between(1, 40), random.between(1, 9)};
    Graph graph;
    const Value frame{&graph, graph.add_input({ElementType::u8, shape})};
    const Value image = frame.cast(ElementType::f32)
                            .then(Resize{{random.between(1, 9), random.between(1, 9)},
                                         random.among({Interpolation::nearest, Interpolation::linear})});
    graph.add_output(random.one_in(2) ? image.id : (image * image.scalar(0.5)).id);
    Dynamic net(graph);
    DynamicNetwork<Reference> oracle(graph);
    std::ranges::generate(net.input<std::uint8_t>(0), [&] { return random.between(0, 255); });
    oracle.bind_input(0, net.input<std::uint8_t>(0));
    REQUIRE((net.run() == Status::ok && oracle.run() == Status::ok));
    CHECK(net.plan().steps() == 1);
    CHECK(relative_error({copy_of(net.output(0))}, {copy_of(oracle.output(0))}) < tolerance);
  }
}

TEST_CASE("the plan names the instruction set") {
  const auto table = []<class Arch>(Arch) { return table_of(DynamicNetwork<Cpu<Arch>>::make_plan(record(scaled))); };
  CHECK_THAT(table(ingot::DefaultArch{}), contains(std::string("cpu instructions: ") + ingot::DefaultArch::name()));
#if defined(__SSE2__)
  CHECK_THAT(table(xsimd::sse2{}), contains("sse2, the oldest of x86-64; -march=native"));
#endif
}

TEST_CASE("variants share their weights, and a request takes the smallest that fits") {
  const Case given = case_of(record(encoder<1, 4>));
  using Small = Network<encoder<1, 4>, Cpu<>>;
  using All = Variants<Network<encoder<2, 9>, Cpu<>>, Small, Network<encoder<1, 9>, Cpu<>>>;
  const WeightCache cache;
  const Small::Packed first = Small::prepare(given.weights, cache);
  const std::size_t bytes = cache.bytes();
  CHECK(bytes >= sizeof(float) * (8 + 9 * 24));
  const All::Packed packed = All::prepare(given.weights, cache);
  CHECK(cache.bytes() == bytes);

  DynamicVariants<LinkedCpu>::Packed planned;
  for (const auto build : {encoder<2, 9>, encoder<1, 4>, encoder<1, 9>}) {
    planned.add(record(build), case_of(record(encoder<1, 4>)).weights);  // Equal values, in other memory.
  }
  CHECK(planned.bytes() == bytes);

  const Outputs expected = run_reference(given);
  const std::pair<Shape, Shape> choices[] = {{{1, 3, 8}, {1, 4, 8}}, {{1, 5, 8}, {1, 9, 8}}, {{2, 1, 8}, {2, 9, 8}}};
  std::atomic<int> right = 0;
  const auto serve = [&](auto variants) {
    for (const auto& choice : choices) {
      const bool fits = variants.visit(choice.first, [&](auto& net) {
        std::ranges::copy(given.inputs[0], net.template input<0>().begin());
        net.run();
        const Floats start = copy_of(net.template output<0>() | std::views::take(4 * 24));
        right += net.template input<0>().shape() == choice.second && relative_error({start}, expected) < tolerance;
      });
      right += fits;
    }
    right += !variants.visit({1, 10, 8}, [&](auto&) { right = -100; });
  };
  std::thread one([&] { serve(All(packed)); });
  std::thread two([&] { serve(DynamicVariants<LinkedCpu>(planned)); });
  serve(All(packed));
  serve(DynamicVariants<LinkedCpu>(planned));
  one.join();
  two.join();
  CHECK(right == 4 * 7);
}

TEST_CASE("replanning packs only what is new, and keeps no weights that are gone") {
  const WeightCache cache;
  Dynamic net(Dynamic::prepare(record(encoder<1, 4>), case_of(record(encoder<1, 4>)).weights, cache));
  const std::size_t bytes = cache.bytes();
  for (const std::uint32_t seed : {1, 2}) {  // The second has other values under the same names.
    Case given = case_of(record(encoder<2, 9>), seed);
    given.weights = case_of(record(encoder<1, 4>), seed).weights;
    {
      const Dynamic::Packed before = net.packed();
      net.replan(given.graph, given.weights);
      CHECK(cache.bytes() == seed * bytes);
    }
    CHECK(cache.bytes() == bytes);
    CHECK_THROWS_WITH(net.replan(record(scaled), given.weights), contains("'factor' is missing"));
    net.bind_input(0, given.inputs[0]);
    net.run();
    CHECK(relative_error({copy_of(net.output(0))}, run_reference(given)) < tolerance);
  }
}

TEST_CASE("create gives an error in place of throwing it") {
  CHECK_THAT(Dynamic::create(record(scaled)).error(), contains("'factor' is missing"));
  CHECK_THAT(Dynamic::create(Graph{}).error(), contains("no output"));
  CHECK_THROWS_WITH(Dynamic::create(Graph{})->run(), contains("no output"));
  CHECK(Dynamic::create(record(running_sum))->run() == Status::ok);
}

TEST_CASE("a thread that shares a pool takes a helper's place, and waits for nobody") {
  ThreadPool pool(2);
  // With MinGW's GCC 12, a std::latch can miss its wake-up.
  struct Gate {
    std::promise<void> entered;
    std::promise<void> released;
  } gate;
  std::thread other([&] {
    const auto block = [](const void* context, int /*task*/, int /*worker*/) {
      auto& shared = *const_cast<Gate*>(static_cast<const Gate*>(context));
      shared.entered.set_value();
      shared.released.get_future().wait();
    };
    pool.run(1, block, &gate);
  });
  gate.entered.get_future().wait();
  std::vector<int> order;
  const auto note = [](const void* context, int task, int worker) {
    const_cast<std::vector<int>*>(static_cast<const std::vector<int>*>(context))->push_back(task + 100 * worker);
  };
  pool.run(4, note, &order);
  gate.released.set_value();
  other.join();
  CHECK(order == std::vector{0, 1, 2, 3});
}

}  // namespace deployment_test
