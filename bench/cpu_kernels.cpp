// Microbenchmarks of the CPU kernels over the shapes of ResNet and MobileNet, each beside the machine's limits.
#include <benchmark/benchmark.h>

#include <Eigen/Core>
#include <algorithm>
#include <cstdint>
#include <random>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "ingot/ingot.hpp"
#include "instruction_peak.hpp"
#include "models/seeded_weights.hpp"

using namespace ingot;

namespace {

using bench::seconds_of;

template <Precision P>
using DirectIn = Cpu<DefaultArch, Serial, CpuOptions{.winograd = false, .precision = P}>;
using Direct = DirectIn<Precision::f32>;

double median(std::vector<double> values) {
  std::ranges::nth_element(values, values.begin() + std::ssize(values) / 2);
  return values[values.size() / 2];
}

/// Times `work`. The instruction's peak drifts on a shared machine, so each iteration is set against one measured just
/// before it. With `bytes`, it is also set against a copy that moves as many.
void measure(benchmark::State& state, double flops, std::size_t bytes, const auto& work, const char* instruction = "") {
  std::vector<char> from(bytes / 2, 1);
  std::vector<char> to(bytes / 2);
  std::vector<double> rates;
  std::vector<double> peak_shares;
  std::vector<double> copy_shares;
  for ([[maybe_unused]] auto iteration : state) {
    const auto copy = [&] {
      std::ranges::copy(from, to.begin());
      benchmark::DoNotOptimize(to.data());
      benchmark::ClobberMemory();
    };
    copy();
    const double copy_seconds = seconds_of(copy);
    const double peak = bench::measure_peak(instruction);
    if (bytes > 0) work();  // Brings back what the copy evicted.
    const double seconds = seconds_of(work);
    state.SetIterationTime(seconds);
    rates.push_back(flops / seconds);
    peak_shares.push_back(flops / seconds / peak);
    copy_shares.push_back(copy_seconds / seconds);
  }
  state.counters["GFLOP/s"] = median(rates) * 1e-9;
  state.counters["%peak"] = 100 * median(peak_shares);
  if (bytes > 0) state.counters["%copy"] = 100 * median(copy_shares);
}

void fill(auto values, unsigned seed) {
  std::mt19937 random(seed);
  for (auto& value : values) {
    if constexpr (sizeof value == 1) {
      value = static_cast<std::uint8_t>(random());
    } else {
      value = std::uniform_real_distribution<float>(-1, 1)(random);
    }
  }
}

/// Checks a network of one step against the reference, and times it.
template <auto Build, class Backend>
void layer(benchmark::State& state) {
  const Weights weights = models::seeded_weights(record(Build));
  Network<Build, Backend> net(weights);
  const Plan& plan = net.plan;
  fill(net.template input<0>(), 1);
  if constexpr (Network<Build, Backend>::plan.graph.inputs.size() > 1) fill(net.template input<1>(), 2);
  net.run();
  const NodeId id = plan.graph.outputs[0].node;
  const std::string_view instruction = plan.placements[id].kernel.instruction;
  static const double error = [&] {
    using T = std::remove_cvref_t<decltype(*net.template output<0>().data())>;
    DynamicNetwork<Reference> oracle(record(Build), weights);
    for (int i = 0; i < oracle.input_count(); ++i) fill(oracle.input<T>(i), 1 + i);
    oracle.run();
    const Eigen::MatrixXf expected = oracle.output<T>(0).matrix().template cast<float>();
    return (net.template output<0>().matrix().template cast<float>() - expected).norm() / expected.norm();
  }();
  const double bound = plan.graph.is<Quantised>(id) ? 0 : instruction.find("bf16") != instruction.npos ? 1e-2 : 1e-4;
  if (!(error <= bound)) return state.SkipWithError("the output differs from the reference");

  const bool depthwise = plan.graph.is<Conv2d>(id) && plan.graph.as<Conv2d>(id).groups > 1;
  const StepProfile step = detail::profile_step(plan, id, 0);
  state.SetLabel(step.kernel);
  measure(
      state, static_cast<double>(step.flops), depthwise ? plan.graph[0].info.bytes() + plan.graph[id].info.bytes() : 0,
      [&] { net.run(); }, plan.placements[id].kernel.instruction);
}

void add(const std::string& name, void (*function)(benchmark::State&)) {
  benchmark::RegisterBenchmark(name.c_str(), function)->UseManualTime()->Unit(benchmark::kMicrosecond)->MinTime(0.05);
}

std::string name_of_conv(const char* kind, int side, int channels, const Conv2d& conv) {
  return (Name(kind) + "/" + side + "x" + side + "x" + channels + "->" + conv.filters + "/k" + conv.kernel.height +
          "s" + conv.stride.height)
      .str();
}

template <int Side, int Channels, Conv2d Conv>
constexpr void conv_graph(Builder& graph) {
  output(relu(conv2d<Conv>(input<float, Shape{1, Side, Side, Channels}>(graph), "conv")));
}

template <int Side, int Channels, int Filters, int Kernel, int Stride, class Backend = Direct, int Groups = 1>
void add_conv(const char* kind = "conv") {
  constexpr Conv2d conv{
      .filters = Filters, .kernel = Kernel, .stride = Stride, .padding = Kernel / 2, .groups = Groups};
  add(name_of_conv(kind, Side, Channels, conv), layer<conv_graph<Side, Channels, conv>, Backend>);
}

template <int Side, int Channels, Conv2d Conv>
constexpr void integer_conv_graph(Builder& graph) {
  constexpr Shape filter{Conv.filters, Conv.kernel.height, Conv.kernel.width, Channels};
  const NodeId image = input<std::uint8_t, Shape{1, Side, Side, Channels}>(graph).id;
  const NodeId weights = cast<std::int8_t>(constant<float, filter>(graph, "conv.weight") * 1000).id;
  const NodeId one = graph.add(Fill{{}, 1}, {});
  const NodeId middle = graph.add(Fill{{}, 128, ElementType::u8}, {});
  graph.add_output(graph.add(Quantised{.layer = Conv, .rounding = Rounding::fast},
                             {image, weights, one, middle, one, graph.add(Fill{{}, 0, ElementType::i8}, {}),
                              graph.add(Fill{{}, 2000}, {}), middle}));
}

/// The same convolution in bf16 and in 8 bits.
template <int Side, int Channels, int Filters, int Kernel, int Stride>
void add_narrow_convs() {
  add_conv<Side, Channels, Filters, Kernel, Stride, DirectIn<Precision::bf16>>("conv_bf16");
  constexpr Conv2d conv{.filters = Filters, .kernel = Kernel, .stride = Stride, .padding = Kernel / 2, .bias = false};
  add(name_of_conv("conv_i8", Side, Channels, conv), layer<integer_conv_graph<Side, Channels, conv>, Direct>);
}

template <int Side, int Channels, int Stride>
void add_depthwise() {
  add_conv<Side, Channels, Channels, 3, Stride, Direct, Channels>("depthwise");
}

template <int M, int K, int N>
constexpr void matmul_graph(Builder& graph) {
  const auto a = input<float, Shape{M, K}>(graph);
  output(matmul(a, input<float, Shape{K, N}>(graph)));
}

void eigen_matmul(benchmark::State& state, int m, int k, int n) {
  using Matrix = Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
  const Matrix a = Matrix::Random(m, k);
  const Matrix b = Matrix::Random(k, n);
  Matrix c(m, n);
  measure(state, 2.0 * m * k * n, 0, [&] {
    c.noalias() = a * b;
    benchmark::ClobberMemory();
  });
}

/// Both operands are computed, so the time includes packing, as Eigen's does.
template <int M, int K, int N>
void add_matmul() {
  const Name shape = Name() + M + "x" + K + "x" + N;
  add("matmul/" + shape.str(), layer<matmul_graph<M, K, N>, Direct>);
  add("matmul_eigen/" + shape.str(), [](benchmark::State& state) { eigen_matmul(state, M, K, N); });
}

/// As many matrices as keep the three tensors within a second-level cache.
constexpr int batch_of(int side) { return 16384 / (side * side); }

template <int Side>
constexpr void small_matmul_graph(Builder& graph) {
  const auto a = input<float, Shape{batch_of(Side), Side, Side}>(graph);
  output(matmul(a, input<float, Shape{batch_of(Side), Side, Side}>(graph)));
}

template <int Side>
void eigen_small_matmul(benchmark::State& state) {
  using Matrix = Eigen::Matrix<float, Side, Side, Eigen::RowMajor>;
  const std::vector<Matrix> a(batch_of(Side), Matrix::Random());
  const std::vector<Matrix> b(batch_of(Side), Matrix::Random());
  std::vector<Matrix> c(batch_of(Side));
  measure(state, 2.0 * batch_of(Side) * Side * Side * Side, 0, [&] {
    for (int i = 0; i < batch_of(Side); ++i) c[i].noalias() = a[i] * b[i];
    benchmark::ClobberMemory();
  });
}

template <int... Sides>
void add_small_matmuls() {
  (add((Name("small_matmul/") + Sides).str(), layer<small_matmul_graph<Sides>, Direct>), ...);
  (add((Name("small_matmul_eigen/") + Sides).str(), eigen_small_matmul<Sides>), ...);
}

}  // namespace

int main(int argc, char** argv) {
  add_conv<224, 3, 64, 7, 2>();
  add_conv<56, 64, 64, 3, 1>();
  add_conv<56, 64, 128, 3, 2>();
  add_conv<28, 128, 128, 3, 1>();
  add_conv<14, 256, 256, 3, 1>();
  add_conv<7, 512, 512, 3, 1>();
  add_conv<56, 64, 256, 1, 1>();
  add_conv<56, 256, 64, 1, 1>();
  add_conv<14, 1024, 256, 1, 1>();
  add_conv<7, 512, 2048, 1, 1>();
  add_conv<112, 16, 96, 1, 1>();
  add_conv<56, 144, 24, 1, 1>();
  add_conv<14, 96, 576, 1, 1>();
  add_narrow_convs<224, 3, 64, 7, 2>();
  add_narrow_convs<56, 64, 64, 3, 1>();
  add_narrow_convs<14, 256, 256, 3, 1>();
  add_narrow_convs<7, 512, 512, 3, 1>();
  add_narrow_convs<56, 64, 256, 1, 1>();
  add_narrow_convs<14, 1024, 256, 1, 1>();
  // These count the operations of the direct sum, and so can pass 100%.
  add_conv<56, 64, 64, 3, 1, Cpu<>>("winograd");
  add_conv<14, 256, 256, 3, 1, Cpu<>>("winograd");
  add_conv<14, 256, 256, 3, 1, Cpu<DefaultArch, Serial, CpuOptions{.precision = Precision::bf16}>>("winograd_bf16");
  add_depthwise<112, 32, 1>();
  add_depthwise<112, 96, 2>();
  add_depthwise<56, 144, 1>();
  add_depthwise<14, 576, 1>();
  add_depthwise<7, 960, 1>();
  add_matmul<196, 1024, 256>();
  add_matmul<256, 256, 256>();
  add_matmul<1024, 1024, 1024>();
  add_small_matmuls<4, 6, 8, 16, 32, 64>();
  benchmark::Initialize(&argc, argv);
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 2;
  benchmark::AddCustomContext("instruction set", ingot::DefaultArch::name());
  benchmark::RunSpecifiedBenchmarks();
}
