// Ten dilated causal convolutions in blocks of 64, beside the same with one Eigen array for each channel.
#include <Eigen/Core>
#include <algorithm>
#include <array>
#include <cstdio>
#include <memory>
#include <random>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "timing.hpp"

namespace {

using namespace ingot;
using namespace bench;

constexpr int block = 64;
constexpr int layers = 10;
constexpr int taps = 3;
constexpr int samples = 64 * block;
constexpr int rounds = 401;

template <int Channels>
constexpr void stack(Builder& graph) {
  const auto layer = [](auto x, auto i) {
    const Name name = Name("layers.") + i;
    const auto z = tanh(causal_conv1d<{.filters = Channels, .kernel = taps, .dilation = 1 << i}>(x, name + ".conv"));
    return std::pair(x + conv1d<{.filters = Channels}>(z, name + ".mix"), z);
  };
  const auto first = conv1d<{.filters = Channels}>(input<float, Shape{1, block, 1}>(graph), "start");
  const auto [last, skips] = repeat<layers>(std::pair(first, 0.F), [&](auto carried, auto i) {
    const auto [x, z] = layer(carried.first, i);
    return std::pair(x, carried.second + z);
  });
  output(conv1d<{.filters = 1}>(skips + last, "head"));
}

/// Each history is a window that slides along a longer buffer, and is moved back to the start when it meets the end.
template <int Channels>
class WithEigen {
 public:
  explicit WithEigen(const Weights& weights) : start_(weights, "start"), head_(weights, "head") {
    for (int i = 0; i < layers; ++i) {
      const std::string name = "layers." + std::to_string(i);
      const int history = (taps - 1) << i;
      layers_.push_back({{weights, name + ".conv"},
                         {weights, name + ".mix"},
                         Eigen::ArrayXXf::Zero(round_to_lines(2 * history + 4 * block), Channels),
                         round_to_lines(history)});
    }
  }

  [[gnu::noinline]] void operator()(const float* from, float* to) {
    std::array<Block, Channels> x;
    std::array<Block, Channels> z;
    std::array<Block, Channels> skips;
    for (int c = 0; c < Channels; ++c) {
      x[c] = start_.weight[c] * Block::Map(from) + start_.bias[c];
      skips[c].setZero();
    }
    for (int i = 0; i < layers; ++i) {
      Layer& layer = layers_[i];
      const int dilation = 1 << i;
      if (layer.now + block > layer.past.rows()) {
        const int kept = round_to_lines((taps - 1) * dilation);
        layer.past.topRows(kept) = layer.past.middleRows(layer.now - kept, kept);
        layer.now = kept;
      }
      const auto past = [&](int c, int tap) {
        return Block::Map(&layer.past(layer.now - (taps - 1 - tap) * dilation, c));
      };
      for (int c = 0; c < Channels; ++c) past(c, taps - 1) = x[c];
      for (int o = 0; o < Channels; ++o) {
        Block sum = Block::Constant(layer.conv.bias[o]);
        for (int tap = 0; tap < taps; ++tap) {
          for (int c = 0; c < Channels; ++c) sum += layer.conv.weight[(o * taps + tap) * Channels + c] * past(c, tap);
        }
        z[o] = sum.tanh();
        skips[o] += z[o];
      }
      for (int o = 0; o < Channels; ++o) {
        Block sum = x[o] + layer.mix.bias[o];
        for (int c = 0; c < Channels; ++c) sum += layer.mix.weight[o * Channels + c] * z[c];
        x[o] = sum;
      }
      layer.now += block;
    }
    Block sum = Block::Constant(head_.bias[0]);
    for (int c = 0; c < Channels; ++c) sum += head_.weight[c] * (skips[c] + x[c]);
    Block::Map(to) = sum;
  }

 private:
  using Block = Eigen::Array<float, block, 1>;

  struct Filter {
    const float* weight;
    const float* bias;

    Filter(const Weights& weights, const std::string& name)
        : weight(weights.at(name + ".weight").values().data()), bias(weights.at(name + ".bias").values().data()) {}
  };

  struct Layer {
    Filter conv;
    Filter mix;
    Eigen::ArrayXXf past;  // [steps, channels]
    int now;
  };

  /// An odd number of cache lines, so that blocks are aligned and the channels do not compete for the same sets.
  static int round_to_lines(int steps) { return ((steps + 15) / 16 | 1) * 16; }

  Filter start_;
  Filter head_;
  std::vector<Layer> layers_;
};

/// The nanoseconds for a call of `process(from, to)`, which takes so many steps.
[[gnu::hot, gnu::noinline]] double time_of(const auto& process, int steps, const std::vector<float>& signal,
                                           std::vector<float>& result) {
  const auto start = Clock::now();
  for (int at = 0; at < samples; at += steps) process(&signal[at], &result[at]);
  return nanoseconds_since(start) * steps / samples;
}

auto in_blocks_of(int steps, auto& net) {
  return [steps, &net](const float* from, float* to) {
    std::copy_n(from, steps, net.template input<0>().begin());
    net.run(steps);
    std::copy_n(net.template output<0>().begin(), steps, to);
  };
}

template <int Channels>
bool compare(std::mt19937& engine) {
  constexpr int short_block = 8;
  const Weights weights = noise_weights(engine, record(stack<Channels>), 1 / std::sqrt(1.F * taps * Channels));
  const std::vector<float> signal = noise(engine, samples, 1);
  Network<stack<Channels>, Cpu<>> net(weights);
  Network<stack<Channels>, Cpu<>> in_short_blocks(net.packed());
  WithEigen<Channels> with_eigen(weights);
  std::vector<float> expected(samples);
  std::vector<float> result(samples);
  std::vector<double> eigen;
  std::vector<double> ours;
  std::vector<double> ours_short;
  for (int round = 0; round < rounds; ++round) {
    eigen.push_back(time_of(std::ref(with_eigen), block, signal, expected));
    ours.push_back(time_of(in_blocks_of(block, net), block, signal, result));
    if (!outputs_agree(result, expected)) return false;
    ours_short.push_back(time_of(in_blocks_of(short_block, in_short_blocks), short_block, signal, result));
    if (!outputs_agree(result, expected)) return false;
  }
  const std::string width = std::to_string(Channels) + " channels: ";
  print_row(width + "Ingot, Eigen", ours, eigen);
  print_row(width + "64, 8 steps", ours, ours_short);
  return true;
}

}  // namespace

int main() {
  std::mt19937 engine(1);
  std::printf("%-28s %8s %8s  ratio (quartiles of %d rounds)\n", "ns for a block", "first", "second", rounds);
  return compare<3>(engine) && compare<8>(engine) && compare<16>(engine) ? 0 : 1;
}
