// The CPU's products on AMX. Where the system has none, the same loops run on its emulation.
#pragma once

#include "ingot/backends/cpu/cpu.hpp"

#if defined(__AVX512BF16__) && defined(__AVX512VNNI__) && defined(__AVX512BW__) && defined(__AVX512VL__)
#define INGOT_TESTS_MATRICES

namespace testing {
namespace matrix {

using namespace ingot::detail::cpu;
using Arch = ingot::DefaultArch;
using Instructions = InstructionList<Fma<Arch>, Vnni<Arch>, Fma<Arch, Bf16>, Amx<Vnni<Arch>>, Amx<DotBf16<Arch>>>;
using Products = KernelList<DirectConv, SeparableRows, BatchedGemm, AttentionBlocks, ElementwiseChain, SoftmaxLines,
                            NormaliseLines, SmallMaxPool, Pool, integer::DequantiseRuns, Movement>;
/// Small caches make small layers span several blocks.
inline constexpr ingot::CpuOptions options{.precision = ingot::Precision::bf16, .caches = {8 << 10, 256 << 10}};

}  // namespace matrix

struct MatrixCpu : ingot::detail::cpu::BasicCpu<matrix::Instructions, matrix::Products, matrix::options> {
  /// Defined in matrix_cpu.cpp, which is optimised.
  static ingot::Kernel prepare(const ingot::Graph& graph, ingot::NodeId id, ingot::Constants constants);
};

}  // namespace testing
#endif
