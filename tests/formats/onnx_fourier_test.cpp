// Long Fourier transforms, which are factored, against their definition.
#include <algorithm>
#include <cmath>
#include <complex>
#include <numbers>
#include <vector>

#include "onnx_check.hpp"
#include "support/cases.hpp"

namespace onnx_fourier_test {

using namespace onnx_writer;

namespace {

using Numbers = std::vector<std::complex<double>>;

Numbers numbers_in(const Floats& values, int parts) {
  Numbers numbers;
  for (std::size_t i = 0; i < values.size(); i += parts)
    numbers.emplace_back(values[i], parts == 2 ? values[i + 1] : 0);
  return numbers;
}

/// Compares some 40 bins, on the scale of a random signal's spectrum.
void check_bins(const Numbers& actual, const Numbers& signal, int length, bool inverse) {
  const double scale = inverse ? 1.0 / length : 1;
  for (std::int64_t bin = std::ssize(actual) - 1; bin >= 0; bin -= length / 41) {
    std::complex<double> sum;
    for (std::int64_t i = 0; i < std::min<std::int64_t>(length, std::ssize(signal)); ++i) {
      sum += signal[i] *
             std::polar(scale, (inverse ? 2 : -2) * std::numbers::pi * static_cast<double>(bin * i % length) / length);
    }
    REQUIRE(std::abs(actual[bin] - sum) <= 1e-5 * scale * std::sqrt(length));
  }
}

Floats on_cpu(OnnxGraph& graph, const Floats& x) {
  const ingot::Model model = compiled::read_onnx(graph.output("y").model(20));
  testing::Tensors inputs;
  inputs.emplace_back(model.graph.shape(model.graph.inputs[0].node), x);
  return values_of(testing::run_cpu(model, inputs)[0]);
}

}  // namespace

TEST_CASE("a long DFT takes any length", "[onnx]") {
  testing::Random random(1);
  // Powers of two, mixed factors, a short and a long prime, and a multiple of one.
  for (const int length : {1024, 32'768, 48'000, 4410, 37 * 41, 521, 8191, 2 * 1031}) {
    for (const int parts : {1, 2}) {
      const bool inverse = random.one_in(2);
      const bool is_onesided = parts == 1 && !inverse;
      const int given = length + random.between(-1, 1) * 7;
      CAPTURE(length, parts, inverse, given);
      OnnxGraph graph;
      graph.input("x", {2, given, parts}).initializer(tensor("n", int64, {}).integers(7, {length}));
      graph.add("DFT", {"x", "n"}, "y",
                {integer("inverse", inverse ? 1 : 0), integer("onesided", is_onesided ? 1 : 0)});
      const Floats x = random.values(std::size_t{2} * given * parts);
      const Numbers signals = numbers_in(x, parts);
      const Numbers spectra = numbers_in(on_cpu(graph, x), 2);
      const int bins = is_onesided ? length / 2 + 1 : length;
      REQUIRE(std::ssize(spectra) == 2 * bins);
      check_bins({spectra.begin() + bins, spectra.end()}, {signals.begin() + given, signals.end()}, length, inverse);
    }
  }
}

TEST_CASE("the inverse of a long one-sided DFT gives the signal back", "[onnx]") {
  const Floats x = testing::Random(2).values(6000);
  OnnxGraph graph;
  graph.input("x", {1, 6000, 1}).add("DFT", {"x"}, "s", {integer("onesided", 1)});
  graph.add("DFT", {"s"}, "y", {integer("onesided", 1), integer("inverse", 1)});
  check_outputs(graph.output("y"), {x}, {{{1, 6000, 1}, x}}, 20);
}

TEST_CASE("an STFT of long frames transforms each under its window", "[onnx]") {
  constexpr int length = 1200;
  testing::Random random(3);
  const Floats x = random.values(2001);
  const Floats window = random.values(length);
  for (const int step : {300, 161}) {
    OnnxGraph graph;
    graph.input("x", {1, 2001, 1})
        .weight("window", {length}, window)
        .initializer(tensor("step", int64, {}).integers(7, {step}));
    const Numbers spectra = numbers_in(on_cpu(graph.add("STFT", {"x", "step", "window"}, "y"), x), 2);
    const int last = (2001 - length) / step;
    REQUIRE(std::ssize(spectra) == (last + 1) * 601);
    Numbers frame;
    for (int i = 0; i < length; ++i) frame.emplace_back(double{window[i]} * x[last * step + i]);
    check_bins({spectra.end() - 601, spectra.end()}, frame, length, false);
  }
}

}  // namespace onnx_fourier_test
