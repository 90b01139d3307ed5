// Mistakes in a graph's inputs and states, short blocks, and the order of saved states.
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <string_view>
#include <vector>

#include "ingot/builder/builder.hpp"
#include "ingot/network/dynamic/dynamic_network.hpp"
#include "ingot/network/static/network.hpp"
#include "support/catch.hpp"

namespace ports_test {

using namespace ingot;

namespace {

using Oracle = DynamicNetwork<Reference>;
constexpr Shape one_value{1};

template <auto Build>
concept RecordsAtCompileTime = requires { typename std::bool_constant<record(Build).size() != 0>; };

constexpr void inputs_together(Builder& graph) {
  output(input<float, one_value>(graph, "a") - input<float, one_value>(graph, "b"));
}

constexpr void inputs_apart(Builder& graph) {
  const auto a = input<float, one_value>(graph, "a");
  output(a - input<float, one_value>(graph, "b"));
}

constexpr auto counter(Builder& graph, const Name& name, int step) {
  const auto count = state<float, one_value>(graph, name);
  update(count, count + step);
  return count;
}

/// Declares the same two states in either order, as compilers do with the arguments of one call.
template <bool IsFromLeft, bool IsNamed>
constexpr void two_counters(Builder& graph) {
  const auto ones = [&] { return counter(graph, IsNamed ? "ones" : "", 1); };
  const auto tens = [&] { return counter(graph, IsNamed ? "tens" : "", 10); };
  const auto first = IsFromLeft ? ones() : tens();
  const auto second = IsFromLeft ? tens() : ones();
  output(IsFromLeft ? first - second : second - first);
}

template <int Steps>
constexpr void held_sample(Builder& graph) {
  const auto held = state<float, one_value>(graph);
  const auto x = input<float, Shape{Steps}>(graph);
  update(held, last_step<0>(x) + held);
  output(x + held);
}

}  // namespace

TEST_CASE("two inputs in one statement are refused, at compile time and at run time") {
  static_assert(RecordsAtCompileTime<inputs_apart> && !RecordsAtCompileTime<inputs_together>);
  CHECK_THROWS_WITH(record(inputs_together), contains("give each input a statement of its own"));
  const Graph graph = record(inputs_apart);
  CHECK(graph.find(graph.inputs, "a") == 0);
}

TEST_CASE("a name that stands for two tensors is refused") {
  Graph graph = record(inputs_apart);
  graph.add_output(0, "y");
  graph.add_output(0, "y");
  graph.add_output(0, "z");
  graph.add_output(1, "z");
  const Oracle net(graph);
  CHECK(net.output("y").data() == net.output(1).data());
  CHECK_THROWS_WITH(net.output("z"), contains("more than one output is named 'z'"));
  graph.add_input({}, "a");
  CHECK_THAT(Oracle::create(graph).error(), contains("two inputs are named 'a'"));
}

TEST_CASE("repeat gives each block its index as a constant, and the last one's result") {
  const auto stack = [](Builder& graph) {
    output(repeat<3>(input<float, Shape{1, 20, 2}>(graph), [](auto x, auto i) {
      return conv1d<{.filters = 3 + i, .kernel = 2, .dilation = 1 << i}>(x, Name("layers.") + i);
    }));
  };
  const Graph graph = record(stack);
  CHECK(graph.shape(graph.outputs[0].node) == Shape{1, 20 - 1 - 2 - 4, 5});
  std::vector<std::string_view> weights;
  for (NodeId id = 0; id < graph.size(); ++id) {
    if (graph.is<Weight>(id) && graph.name(id).ends_with("weight")) weights.push_back(graph.name(id));
  }
  CHECK(weights == std::vector<std::string_view>{"layers.0.weight", "layers.1.weight", "layers.2.weight"});
}

TEST_CASE("a state that is never updated is refused, also in a called graph") {
  constexpr auto forgetful = [](Builder& graph) {
    output(input<float, one_value>(graph) + state<float, one_value>(graph, "h"));
  };
  CHECK_THROWS_WITH(Oracle(record(forgetful)), contains("the state 'h' is never updated"));
  Graph outer;
  outer.add_output(call(outer, record(forgetful), {outer.add_input({.shape = one_value})}, "inner")[0]);
  CHECK_THROWS_WITH(Oracle(outer), contains("the state 'inner.h' is never updated"));
}

TEST_CASE("saved states do not depend on the order of their declarations") {
  const auto carried_over = [](auto from, auto to) {
    Oracle first(record(from));
    Oracle second(record(to));
    first.run();
    std::vector<std::byte> saved(first.state_bytes());
    REQUIRE((first.save_state(saved) == Status::ok && second.restore_state(saved) == Status::ok));
    second.run();
    return second.output(0)[0];
  };
  CHECK(carried_over(two_counters<true, true>, two_counters<false, true>) == -9);
  CHECK(carried_over(two_counters<false, false>, two_counters<true, false>) == -9);
}

TEST_CASE("states that were saved in the order of their declarations are restored") {
  struct {
    std::uint64_t signature = 0xcbf29ce484222325 + 1;
    float tens[16] = {20};
    float ones[16] = {2};
  } saved;
  for (const int fact : std::initializer_list<int>{'t', 'e', 'n', 's', 256, 1, 'o', 'n', 'e', 's', 256, 1}) {
    saved.signature = (saved.signature ^ fact) * 0x100000001b3;
  }
  Oracle net(record(two_counters<false, true>));
  REQUIRE(net.restore_state(std::as_bytes(std::span(&saved, 1))) == Status::ok);
  CHECK((net.state("ones")[0] == 2 && net.state("tens")[0] == 20));
}

TEST_CASE("a short block is refused by states that would advance by a whole one") {
  Graph imported = record([](Builder& graph) {
    const auto total = input<float, one_value>(graph, "total");
    const auto x = input<float, Shape{4}>(graph);
    output(x);
    output(total + reduce_sum<0>(x), "next");
  });
  keep_as_state(imported, "total", "next");
  Oracle alone(imported);
  std::ranges::fill(alone.input(0), 1);
  CHECK(alone.run(1) == Status::invalid_data);
  CHECK((alone.state("total")[0] == 0 && std::isnan(alone.output(0)[0])));

  Graph mixed = record(held_sample<4>);
  CHECK(Oracle(mixed).run(3) == Status::ok);
  call(mixed, imported, {mixed.inputs[0].node});
  Oracle both(mixed);
  CHECK(both.run(3) == Status::invalid_data);
  CHECK(both.run(4) == Status::ok);

  Graph counting = record(held_sample<4>);
  counter(counting, "phase", 4);
  CHECK(Oracle(counting).run(3) == Status::invalid_data);
  CHECK(Network<held_sample<1>, Reference>().run(1) == Status::ok);
}

// At quadratic cost this would take minutes.
TEST_CASE("many states are recorded, called and linked in linear time") {
  constexpr int count = 50'000;
  Graph declared;
  for (int i = 0; i < count; ++i) counter(declared, {}, i);
  Graph outer;
  call(outer, declared, {});
  REQUIRE(outer.state_count() == count);
  CHECK(outer.input(outer.outputs[count - 1].node, 0) == outer.state(count - 1).node);

  Graph linked;
  std::vector<StateLink> links(count);
  for (StateLink& link : links) link.input = link.next = linked.add_input({});
  linked.add_states(links);
  CHECK((linked.state_count() == count && linked.input_count() == 0));
}

}  // namespace ports_test
