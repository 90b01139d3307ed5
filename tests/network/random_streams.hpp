// Random stacks of causal convolutions, each both for a whole signal and as an exporter writes it for a stream.
#pragma once

#include <cmath>
#include <cstdint>
#include <string>
#include <vector>

#include "ingot/ingot.hpp"
#include "support/cases.hpp"

namespace testing {

/// Its inputs and outputs are [batch, steps, channels], or with `channels_first` as in PyTorch.
class RandomStack {
 public:
  ingot::Graph graph;
  ingot::Weights weights{ingot::FilterLayout::ohwi};
  int batch = 1;
  bool channels_first = false;

  /// `steps` may be a range.
  RandomStack(std::uint32_t seed, ingot::Extent steps, bool streams) : random_(seed), streams_(streams) {
    if (steps.is_range()) steps = graph.open.symbol(1, steps.bound());
    batch = random_.among({1, 1, 2});
    channels_first = random_.one_in(2);
    const ingot::Value condition = input(steps, 1);
    ingot::Value x = mixed(input(steps, random_.between(1, 5)), random_.among({1, 2, 3, 8, 13})) - condition;
    ingot::Value skips = x.scalar(0);
    for (int layer = random_.between(1, 5); layer > 0; --layer) {
      const ingot::Value z = decorated(activated(x, condition), condition);
      skips = skips + (random_.one_in(3) ? mixed(z, channels(z)) : z);
      x = random_.one_in(4) ? z : x + mixed(z, channels(x));
      if (random_.one_in(6)) graph.add_output(x.id);
    }
    graph.add_output(mixed(skips + x, random_.between(1, 5)).id);
    graph.add_states(links_);
  }

  int time_axis() const { return channels_first ? 2 : 1; }

 private:
  using Value = ingot::Value;
  using Op = ingot::Op;

  int channel_axis() const { return 3 - time_axis(); }
  int channels(Value x) const { return x.shape()[channel_axis()]; }
  Value swapped(Value x) const { return channels_first ? x.transposed({0, 2, 1}) : x; }
  ingot::Shape shape_of(ingot::Extent steps, int width) const {
    return channels_first ? ingot::Shape{batch, width, steps} : ingot::Shape{batch, steps, width};
  }
  Value input(ingot::Extent steps, int width, const std::string& name = {}) {
    return {&graph, graph.add_input({.shape = shape_of(steps, width)}, ingot::Name(name))};
  }

  Value weight(const ingot::Shape& shape, std::int64_t terms = 1) {
    const std::string name = "w" + std::to_string(weight_count_++);
    const float limit = 1 / std::sqrt(static_cast<float>(terms));
    weights.set(name, shape, random_.values(shape.size(), -limit, limit));
    return {&graph, graph.add(ingot::Weight{{.shape = shape}}, {}, ingot::Name(name))};
  }

  Value convolved(Value x, ingot::Conv1d conv) {
    const int depth = channels(x) / conv.groups;
    const Value filter = weight({conv.filters, conv.kernel, depth}, std::int64_t{conv.kernel} * depth);
    conv.bias = !random_.one_in(4);
    return swapped(conv.bias ? swapped(x).then(conv, filter, weight({conv.filters})) : swapped(x).then(conv, filter));
  }

  Value mixed(Value x, int filters) {
    const int depth = channels(x);
    switch (random_.between(0, 3)) {
      case 0: return swapped(swapped(x).then(ingot::Dense{filters, false}, weight({filters, depth}, depth)));
      case 1: return swapped(swapped(x).then(ingot::MatMul{}, weight({depth, filters}, depth)));
      default: return convolved(x, {.filters = filters});
    }
  }

  Value with_past(Value x, int past) {
    const bool slices_block = random_.one_in(3);
    if (!streams_) return x.padded(time_axis(), past, 0);
    const Value state = input(past, channels(x), "past" + std::to_string(links_.size()));
    const Value joined = state.then(ingot::Concat{time_axis()}, x);
    const Value source = slices_block && past < x.extent(time_axis()).least() ? x : joined;
    links_.push_back({state.id, source.part(time_axis(), source.extent(time_axis()) - past, past).id});
    return joined;
  }

  Value activated(Value x, Value condition) {
    const int width = channels(x);
    ingot::Conv1d conv{.filters = width, .kernel = random_.between(2, 4), .dilation = random_.among({1, 2, 5, 16, 70})};
    const int form = random_.between(0, 6);
    if (form == 0) {  // Too wide for a chain.
      x = mixed(x, 300);
      conv.filters = random_.among({width, 20, 70, 300, 300});
      if (conv.filters == 300) {
        conv.groups = 300;
        conv.kernel = random_.among({3, 7});
      }
      if (conv.filters > width)
        return mixed(mixed(convolved(with_past(x, (conv.kernel - 1) * conv.dilation), conv), 260), width);
    }
    const Value past = with_past(x, (conv.kernel - 1) * conv.dilation);
    if (form == 1) {
      const Value signal = convolved(past, conv).map(Op::tanh);
      return signal * convolved(past, conv).map(Op::sigmoid);
    }
    if (form == 2 || form == 3) {
      conv.filters = 2 * width;
      conv.groups = form == 3 && width % 2 == 0 ? 2 : 1;
      const Value sums = convolved(past, conv);
      const Value both = sums + mixed(condition, 2 * width);
      const Value gate = both.part(channel_axis(), width, width).map(Op::sigmoid);
      return gate * both.part(channel_axis(), 0, width).map(Op::tanh);
    }
    if (form == 4) conv.groups = width;
    const Op op = random_.among({Op::tanh, Op::tanh, Op::relu, Op::leaky_relu, Op::gelu, Op::elu});
    return convolved(past, conv).map(op, 0.25F);
  }

  Value decorated(Value z, Value condition) {
    switch (random_.between(0, 7)) {
      case 0: return z * condition;
      case 1: return weight(channels_first ? ingot::Shape{channels(z), 1} : ingot::Shape{channels(z)}) - z;
      case 2: return z.then(ingot::Softmax{channel_axis()}) + z;  // It ends a chain.
      default: return z;
    }
  }

  Random random_;
  bool streams_;
  int weight_count_ = 0;
  std::vector<ingot::StateLink> links_;
};

}  // namespace testing
