// Inputs and outputs that share memory, and the outputs of a run that fails.
#include <algorithm>
#include <cmath>
#include <limits>
#include <span>

#include "ingot/ingot.hpp"
#include "support/catch.hpp"
#include "support/linked_cpu.hpp"
#include "support/run.hpp"

namespace buffers_test {

using namespace ingot;
using namespace testing;

namespace {

using InPlaceNet = DynamicNetwork<LinkedCpu>;

constexpr int block_size = 48;

Floats floats_in(const auto& view) { return {view.begin(), view.end()}; }

/// The first output is written before the second input is read, and the first input is read after it too.
constexpr void two_channels(Builder& graph) {
  const auto left = input<float, Shape{1, block_size, 1}>(graph);
  const auto right = input<float, Shape{1, block_size, 1}>(graph);
  output(conv1d<{.filters = 1, .kernel = 5, .padding = same}>(left, "conv"));
  output(reverse<1>(right) * left);
}

constexpr void gain(Builder& graph) { output(input<float, Shape{block_size}>(graph) * 2); }

constexpr void two_passes(Builder& graph) { output(reverse<0>(softmax(input<float, Shape{block_size}>(graph)))); }

}  // namespace

TEST_CASE("inputs and outputs may overlap in any way") {
  for (const auto build : {two_channels, gain, two_passes}) {
    Case given = case_of(record(build));
    InPlaceNet net(given.graph, given.weights);
    Random random(1);
    for (int trial = 0; trial < 200; ++trial) {
      Floats memory = random.values(4 * block_size);
      const auto part = [&](int start) { return std::span(memory).subspan(start, block_size); };
      const auto offset = [&](int most) { return random.one_in(2) ? random.between(0, most) : 0; };
      for (int i = 0; i < net.input_count(); ++i) {
        const auto buffer = part(random.between(0, 2) * block_size + offset(block_size));
        given.inputs[i] = floats_in(buffer);
        net.bind_input(i, buffer);
      }
      const int first = random.between(0, 1);
      for (int i = 0; i < net.output_count(); ++i)
        net.bind_output(i, part((first + i) % 2 * 2 * block_size + offset(block_size)));
      REQUIRE(net.run() == Status::ok);
      Outputs actual(net.output_count());
      for (int i = 0; i < net.output_count(); ++i) actual[i] = floats_in(net.output(i));
      REQUIRE(relative_error(actual, run_reference(given)) < tolerance);
    }
  }
}

TEST_CASE("a shared buffer is copied only if a step would overwrite what is still to be read") {
  const auto needs_copy = [](auto build, bool start_together) {
    return !detail::PortUse(cpu_plan(record(build))).can_overlap(0, 0, start_together);
  };
  CHECK(!needs_copy(gain, true));
  CHECK(needs_copy(gain, false));
  CHECK(!needs_copy(two_passes, false));
  CHECK(needs_copy(two_channels, true));
}

TEST_CASE("a network's own buffers, and rows that lie apart, may be shared too") {
  constexpr auto mirror = [](Builder& graph) { output(reverse<0>(input<float, Shape{2, 2}>(graph))); };
  using Net = Network<mirror, Reference>;
  for (const bool binds_output : {true, false}) {
    Net net;
    if (binds_output) {
      net.bind_output<0>(net.input<0>());
    } else {
      net.bind_input<0>(net.output<0>());
    }
    std::ranges::copy(Floats{1, 2, 3, 4}, net.input<0>().begin());
    for (int i = 0; i < 3; ++i) REQUIRE(net.enqueue() == Status::ok);
    REQUIRE(net.wait() == Status::ok);
    CHECK(floats_in(net.output<0>()) == Floats{3, 4, 1, 2});
  }
  Net net;
  Floats frame{1, 2, 0, 3, 4};
  net.bind_input<0>(frame, {.bytes = 3 * sizeof(float), .axes = 1});
  net.bind_output<0>(std::span(frame).first(4));
  REQUIRE(net.run() == Status::ok);
  CHECK(frame == Floats{3, 4, 1, 2, 4});
}

TEST_CASE("outputs may swap buffers, but a run refuses those that overlap") {
  const Case given = case_of(record(two_channels));
  InPlaceNet net(given.graph, given.weights);
  Floats memory(2 * block_size);
  net.bind_output(0, std::span(memory).first(block_size));
  net.bind_output(1, std::span(memory).subspan(block_size - 1, block_size));
  CHECK(net.run() == Status::overlapping_outputs);
  CHECK(std::isnan(memory[0]));
  CHECK_THROWS_WITH(net.profile(), contains("overlaps"));
  net.bind_output(0, std::span(memory).last(block_size));
  net.bind_output(1, std::span(memory).first(block_size));
  CHECK(net.run() == Status::ok);
}

TEST_CASE("the outputs of a failed run do not look valid") {
  DynamicNetwork<Reference> net(record([](Builder& graph) {
    const auto x = input<float, Shape{2}>(graph) + 1;
    output(x);
    output(cast<std::int16_t>(x));
    output(gather(cast<std::uint8_t>(x), input<std::int32_t, Shape{1}>(graph)));
  }));
  REQUIRE(net.run() == Status::ok);
  net.input<std::int32_t>(1)[0] = 2;
  REQUIRE(net.run() == Status::invalid_data);
  CHECK((std::isnan(net.output(0)[0]) && std::isnan(net.output(0)[1])));
  CHECK(net.output<std::int16_t>(1)[1] == std::numeric_limits<std::int16_t>::min());
  CHECK(net.output<std::uint8_t>(2)[0] == 255);
  net.input<std::int32_t>(1)[0] = 0;
  CHECK((net.run() == Status::ok && net.output(0)[1] == 1));
}

}  // namespace buffers_test
