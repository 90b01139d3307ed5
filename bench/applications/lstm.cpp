// An LSTM of 32 units, alone and with a dense layer, run sample by sample beside the same on Eigen's fixed sizes.
#include <Eigen/Core>
#include <cstdio>
#include <random>
#include <vector>

#include "timing.hpp"

namespace {

using namespace ingot;
using namespace bench;

constexpr int units = 32;
constexpr int samples = 4800;
constexpr int rounds = 201;

/// Unless it mixes all units into one, the result is the first.
template <bool Mixes>
constexpr void effect(Builder& graph) {
  const auto hidden = streaming_lstm<units>(input<float, Shape{1, 1, 1}>(graph), "lstm");
  if constexpr (Mixes) {
    output(dense<{.units = 1}>(hidden, "mix"));
  } else {
    output(hidden);
  }
}

template <bool Mixes>
class WithIngot {
 public:
  explicit WithIngot(const Weights& weights) : net_(weights) {}

  [[gnu::noinline]] float operator()(float sample) {
    net_.template input<0>()[0] = sample;
    net_.run();
    return net_.template output<0>()[0];
  }

 private:
  Network<effect<Mixes>, Cpu<>> net_;
};

template <bool Mixes>
class WithEigen {
 public:
  explicit WithEigen(const Weights& weights)
      : recurrent_(Eigen::Matrix<float, 4 * units, units, Eigen::RowMajor>::Map(at(weights, "lstm.recurrent_weight"))),
        input_(at(weights, "lstm.input_weight")),
        bias_(at(weights, "lstm.bias")),
        mix_(at(weights, "mix.weight")),
        mix_bias_(*at(weights, "mix.bias")) {}

  [[gnu::noinline]] float operator()(float sample) {
    Gates gates = input_ * sample + bias_;
    gates.noalias() += recurrent_ * hidden_;
    const auto gate = [&](int index) { return gates.template segment<units>(index * units).array(); };
    cell_ = gate(1).logistic() * cell_.array() + gate(0).logistic() * gate(2).tanh();
    hidden_ = gate(3).logistic() * cell_.array().tanh();
    return Mixes ? mix_.dot(hidden_) + mix_bias_ : hidden_[0];
  }

 private:
  using Gates = Eigen::Vector<float, 4 * units>;
  using Cells = Eigen::Vector<float, units>;

  static const float* at(const Weights& weights, const char* name) { return weights.at(name).values().data(); }

  alignas(64) Eigen::Matrix<float, 4 * units, units> recurrent_;
  Gates input_;
  Gates bias_;
  Cells mix_;
  Cells hidden_ = Cells::Zero();
  Cells cell_ = Cells::Zero();
  float mix_bias_;
};

/// By round. The mean is taken with no clock between samples; the others time each call, and so include the clock.
struct Times {
  std::vector<double> mean;
  std::vector<double> median;
  std::vector<double> tail;
  std::vector<float> result = std::vector<float>(samples);

  void add_round(auto& process, const std::vector<float>& signal) {
    const auto start = Clock::now();
    for (int i = 0; i < samples; ++i) result[i] = process(signal[i]);
    mean.push_back(nanoseconds_since(start) / samples);
    std::vector<double> each(samples);
    for (int i = 0; i < samples; ++i) {
      const auto before = Clock::now();
      result[i] = process(signal[i]);
      each[i] = nanoseconds_since(before);
    }
    median.push_back(quantile(each, 0.5));
    tail.push_back(quantile(each, 0.999));
  }
};

template <bool Mixes>
bool compare(const Weights& weights, const std::vector<float>& signal) {
  WithIngot<Mixes> with_ingot(weights);
  WithEigen<Mixes> with_eigen(weights);
  Times ours;
  Times eigen;
  Times clock;
  for (int round = 0; round < rounds; ++round) {
    ours.add_round(with_ingot, signal);
    eigen.add_round(with_eigen, signal);
    const auto nothing = [](float sample) { return sample; };
    clock.add_round(nothing, signal);
    if (!outputs_agree(ours.result, eigen.result)) return false;
  }
  std::printf("%-28s %8s %8s  ratio (quartiles of %d rounds)\n", Mixes ? "ns, with dense" : "ns, LSTM alone", "Ingot",
              "Eigen", rounds);
  print_row("mean", ours.mean, eigen.mean);
  print_row("median", ours.median, eigen.median);
  print_row("99.9th percentile", ours.tail, eigen.tail);
  std::printf("The last two rows include the clock, which takes %.0f ns.\n\n", quantile(clock.median, 0.5));
  return true;
}

}  // namespace

int main() {
  std::mt19937 engine(1);
  const Weights weights = noise_weights(engine, record(effect<true>), 0.3F);
  const std::vector<float> signal = noise(engine, samples, 1);

  return compare<false>(weights, signal) && compare<true>(weights, signal) ? 0 : 1;
}
