// Products in pairs add activations to weights, so operands of unlike sizes could lose digits that a plain sum keeps.
#include <algorithm>
#include <cmath>
#include <cstddef>
#include <functional>
#include <limits>
#include <string>

#include "ingot/backends/cpu/cpu.hpp"
#include "support/catch.hpp"
#include "support/run.hpp"

namespace pairs_test {

using namespace ingot;
using namespace testing;
namespace cpu = detail::cpu;

namespace {

struct Operands {
  int rows = 0;
  int depth = 0;
  int columns = 0;
  Floats a = {};  // [rows, depth]
  Floats b = {};  // [columns, depth]
};

/// The worst error of an output, over the sum of the sizes of its own products. Infinite unless NaNs and infinities
/// agree.
double worst_error(const Operands& given, const Floats& actual) {
  double worst = 0;
  for (int i = 0; i < given.rows * given.columns; ++i) {
    double sum = 0;
    double sizes = 0;
    for (int k = 0; k < given.depth; ++k) {
      const double product =
          double{given.a[i / given.columns * given.depth + k]} * given.b[i % given.columns * given.depth + k];
      sum += product;
      sizes += std::abs(product);
    }
    if (actual[i] == sum || (std::isnan(sum) && std::isnan(actual[i]))) continue;
    if (!std::isfinite(sum) || !std::isfinite(actual[i])) return std::numeric_limits<double>::infinity();
    worst = std::max(worst, std::abs(actual[i] - sum) / sizes);
  }
  return worst;
}

/// Multiplies the elements of a matrix by `factor(row, column)`.
void scale(Floats& matrix, int width, const std::function<float(int, int)>& factor) {
  for (int i = 0; i < std::ssize(matrix); ++i) matrix[i] *= factor(i / width, i % width);
}

void distort(Operands& given, Random& random, int kind) {
  constexpr float infinity = std::numeric_limits<float>::infinity();
  Floats powers = random.values(4096, -20, 20);
  for (float& power : powers) power = std::exp2(power);
  Floats& either = random.one_in(2) ? given.a : given.b;
  float& any = either[random.between(0, static_cast<int>(either.size()) - 1)];
  switch (kind) {
    case 0: return scale(given.a, given.depth, [&](int row, int) { return powers[row]; });
    case 1: return scale(given.b, given.depth, [&](int column, int) { return powers[column]; });
    case 2: return scale(either, given.depth, [&](int, int k) { return powers[k]; });
    case 3:  // Large activations meet small weights.
      scale(given.a, given.depth, [&](int, int k) { return powers[k]; });
      return scale(given.b, given.depth, [&](int, int k) { return 1 / powers[k]; });
    case 4: return scale(either, given.depth, [&](int, int) { return random.one_in(20) ? 1.F : 0.F; });
    case 5: return scale(either, given.depth, [&](int line, int) { return line % 7 == 0 ? 0.F : 1.F; });
    case 6: any = random.among({1e4F, -1e12F, 1e30F}); return;
    case 7: any = random.among({infinity, -infinity, std::numeric_limits<float>::quiet_NaN()}); return;
    case 8:  // Each column is blind to some large activations.
      scale(given.a, given.depth, [&](int row, int k) { return k % 16 == row % 16 ? 1e6F : 1.F; });
      return scale(given.b, given.depth, [&](int column, int k) { return k % 16 == column % 16 ? 0.F : 1.F; });
    case 9:  // A few large weights meet zeros.
      scale(given.b, given.depth, [&](int column, int k) { return k == column % given.depth ? 300.F : 1.F; });
      return scale(given.a, given.depth, [&](int, int) { return random.one_in(2) ? 0.F : 1.F; });
    case 10: return scale(either, given.depth, [&, size = random.among({1e-25F, 1e25F})](int, int) { return size; });
    default:
      for (Floats* values : {&given.a, &given.b}) {
        for (float& value : *values) value = std::abs(value);
      }
  }
}

}  // namespace

TEST_CASE("each output of a large product is accurate on the scale of its own terms", "[long]") {
  constexpr cpu::Machine machine = Cpu<>::machine();
  const bool has_pairs = std::ranges::any_of(machine.instructions, &cpu::Instruction::pairs);
  int in_pairs = 0;
  for (const std::uint32_t seed : seeds(has_pairs ? 96 : 4)) {
    CaseBuilder builder(seed);
    Operands given{builder.between(40, 61), builder.among({128, 200, 385, 1024}), builder.among({192, 203})};
    given.a = builder.values(std::size_t{1} * given.rows * given.depth);
    given.b = builder.values(std::size_t{1} * given.columns * given.depth);
    distort(given, builder, static_cast<int>(seed % 12));
    const NodeId x = builder.input({given.rows, given.depth});
    const NodeId weights = builder.stored(TensorData({given.columns, given.depth}, given.b));
    Case product = builder.finish({builder.add(Dense{given.columns, false}, {x, weights})});
    product.inputs[0] = given.a;
    in_pairs += table_of(cpu_plan(product.graph)).find("fma-pairs") != std::string::npos ? 1 : 0;
    CAPTURE(seed);
    CHECK(worst_error(given, run_cpu(product)[0]) <= 1e-5);
  }
  CHECK(in_pairs >= (has_pairs ? 90 : 0));
}

}  // namespace pairs_test
