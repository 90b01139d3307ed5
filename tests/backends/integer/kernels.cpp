#include "kernels.hpp"

#include "ingot/backends/cpu/cpu.hpp"

namespace testing {
namespace {

using namespace ingot;
namespace cpu = detail::cpu;
namespace integer = cpu::integer;
using Arch = ingot::DefaultArch;

/// A kernel without its tiles for reals, which take long to compile.
template <class K>
struct OnIntegers : K {
  static constexpr bool accepts(const cpu::Instruction& instruction) { return instruction.is_integer(); }
  static constexpr OnIntegers of(const cpu::Machine& machine, const Graph& graph, NodeId id) {
    return {K::of(machine, graph, id)};
  }
  constexpr OnIntegers resized(const cpu::Machine& machine, const Graph& graph, NodeId id) const {
    return {K::resized(machine, graph, id)};
  }
};

using Kernels =
    cpu::KernelList<integer::SlidingDepthwise, integer::Depthwise, integer::Winograd, OnIntegers<cpu::DirectConv>,
                    OnIntegers<cpu::BatchedGemm>, integer::Arithmetic, integer::QuantiseRuns, integer::DequantiseRuns,
                    integer::LookUp, integer::Pool, integer::SoftmaxLines, integer::ArgBest, integer::ResizeRows,
                    cpu::Movement, cpu::BlockProduct>;
using Own = cpu::BasicCpu<cpu::InstructionList<cpu::Fma<Arch>, cpu::IntegerDot<Arch>>, Kernels, CpuOptions{}>;

// Sizes at the limit on elements. An overflow would be no constant expression.
constexpr int most = static_cast<int>(max_elements);
constexpr auto on_matrix = [](int depth, int columns) {
  return cpu::DirectConv::fastest(Own::machine(), cpu::matrix_shape(1, depth, columns, false), cpu::GemmResult::fast,
                                  {});
};
static_assert(sizeof(void*) < 8 || on_matrix(1, most).gemm.weights.bytes() > max_elements);
static_assert(sizeof(void*) < 8 || on_matrix(most, 1).scratch_bytes() > max_elements);

#if defined(INGOT_PORTABLE) && defined(__ARM_FEATURE_SIMD32)
constexpr const char* product_name = "smlad";
#elif defined(INGOT_PORTABLE)
constexpr const char* product_name = "scalar";
#elif defined(__ARM_FEATURE_MATMUL_INT8)
constexpr const char* product_name = "smmla";
#elif defined(__ARM_FEATURE_DOTPROD)
constexpr const char* product_name = "sdot";
#elif defined(__aarch64__)
constexpr const char* product_name = "smlal";
#elif defined(__AVX512VNNI__) || defined(__AVXVNNI__)
constexpr const char* product_name = "vnni";
#else
constexpr const char* product_name = "pmaddwd";
#endif

}  // namespace

const KernelTable integer_table{&Own::refusal, &Own::describe, &Own::prepare, product_name};

}  // namespace testing
