#include "kernels.hpp"

#include "ingot/backends/cpu/cpu.hpp"

namespace testing {
namespace {

using namespace ingot;
namespace cpu = detail::cpu;
using Arch = xsimd::default_arch;

// Sizes at the limit on elements. An overflow would be no constant expression.
constexpr int most = static_cast<int>(max_elements);
static_assert(cpu::integer::Product::choose_vectors({}, most) == 2);
static_assert(cpu::integer::BatchedProduct{.product = {.run = most}}.info().scratch_bytes > 2 * max_elements);

auto visit_kernel(const Graph& graph, NodeId id, const auto& visitor) {
  if (!cpu::integer::concerns(graph, id)) return visitor(cpu::Movement{});
  return std::visit(visitor, cpu::integer::problem_of(cpu::integer::IntegerSimd<Arch>::machine, graph, id));
}

}  // namespace

const char* IntegerKernels::refusal(const Graph& graph, NodeId id) { return Cpu<Arch>::refusal(graph, id); }

KernelInfo IntegerKernels::describe(const Graph& graph, NodeId id) {
  return visit_kernel(graph, id, [](const auto& problem) { return problem.info(); });
}

Kernel IntegerKernels::prepare(const Graph& graph, NodeId id, Constants constants) {
  return visit_kernel(graph, id, [&]<class Problem>(const Problem& problem) {
    return cpu::prepare_as<Arch, cpu::Dynamic<Problem>>(problem, graph, id, constants);
  });
}

const char* IntegerKernels::product_name() {
#if defined(__ARM_FEATURE_MATMUL_INT8)
  return "integer-smmla";
#elif defined(__ARM_FEATURE_DOTPROD)
  return "integer-sdot";
#elif defined(__aarch64__)
  return "integer-smlal";
#elif defined(__AVX512VNNI__) || defined(__AVXVNNI__)
  return "integer-vnni";
#else
  return "integer-pmaddwd";
#endif
}

}  // namespace testing
