// The multiply instructions that the compiler's flags allow. A new one is its trait and a line here.
#pragma once

#include <tuple>
#include <type_traits>

#include "ingot/backends/cpu/isa/amx.hpp"
#include "ingot/backends/cpu/isa/dot_bf16.hpp"
#include "ingot/backends/cpu/isa/dot_neon.hpp"
#include "ingot/backends/cpu/isa/dot_portable.hpp"
#include "ingot/backends/cpu/isa/dot_x86.hpp"
#include "ingot/backends/cpu/isa/fma.hpp"
#include "ingot/backends/cpu/isa/half_neon.hpp"
#include "ingot/backends/cpu/isa/machine.hpp"
#include "ingot/backends/cpu/isa/paired_fma.hpp"

namespace ingot::inline INGOT_ABI::detail::cpu {

/// In the order that `Machine::instructions` asks for.
template <InstructionTrait... Is>
struct InstructionList {
  template <int Id>
  using At = std::tuple_element_t<Id, std::tuple<Is...>>;
  using Arch = typename At<0>::Arch;

  template <bool Wanted, class I>
  using AndIf = std::conditional_t<Wanted, InstructionList<Is..., I>, InstructionList>;

  static constexpr int size = sizeof...(Is);
  INGOT_HIDDEN static constexpr const char* names[sizeof...(Is)] = {Is::name...};
  static constexpr bool has_matrices = (Is::info.is_matrix() || ...);

  static constexpr Instruction info(int id) {
    constexpr Instruction all[] = {Is::info...};
    Instruction found = all[id];
    found.id = id;
    return found;
  }

  static constexpr Machine machine(const CpuOptions& options) {
    Machine made{Simd<Arch>::lanes, Simd<Arch>::registers, options, size};
    for (int id = 0; id < size; ++id) made.instructions[id] = info(id);
    CacheSizes& caches = made.options.caches;
    if (options.saves_memory) {
      made.options.winograd = false;
      caches = {caches.first > 0 ? caches.first : 4096, caches.second > 0 ? caches.second : 8192};
    }
    if (caches.first <= 0) caches.first = (has_matrices ? 48 : 32) * 1024;
    if (caches.second <= 0) caches.second = (has_matrices ? 2048 : 512) * 1024;
    return made;
  }
};

template <class Arch>
using BaseInstructions =
    typename InstructionList<Fma<Arch>, IntegerDot<Arch>,
                             Fma<Arch, Bf16>>::template AndIf<NarrowFloats<Arch>::has_halves, Fma<Arch, Half>>;

/// Only Zen has the adders for pairs. Intel's cores have bf16 too, where their AMX is hidden or absent.
#if defined(__AVX512FP16__) || defined(__tune_sapphirerapids__) || defined(__tune_corei7__)
INGOT_HIDDEN inline constexpr bool may_be_zen = false;
#else
INGOT_HIDDEN inline constexpr bool may_be_zen = true;
#endif

#if defined(INGOT_AMX_BF16) && defined(INGOT_AMX_INT8) && defined(__AVX512VNNI__)
template <class Arch, Precision P, bool Wide = NarrowFloats<Arch>::has_bf16>
using InstructionsOf =
    typename BaseInstructions<Arch>::template AndIf<Wide, Amx<Vnni<Arch>>>::template AndIf<Wide && P == Precision::bf16,
                                                                                           Amx<DotBf16<Arch>>>;
#elif defined(__AVX512BF16__) && !defined(__tune_cooperlake__)
template <class Arch, Precision P>
using InstructionsOf =
    typename BaseInstructions<Arch>::template AndIf<NarrowFloats<Arch>::has_bf16 && may_be_zen, PairedFma<Arch>>::
        template AndIf<NarrowFloats<Arch>::has_bf16 && P == Precision::bf16, DotBf16<Arch>>;
#elif defined(INGOT_NEON) && defined(__ARM_FEATURE_FP16_VECTOR_ARITHMETIC)
template <class Arch, Precision P>
using InstructionsOf = typename BaseInstructions<Arch>::template AndIf<P == Precision::f16, FmlaHalves<Arch>>
#if defined(__ARM_FEATURE_BF16_VECTOR_ARITHMETIC)
    ::template AndIf<P == Precision::bf16, Bfmmla<Arch>>
#endif
    ;
#else
template <class Arch, Precision P>
using InstructionsOf = BaseInstructions<Arch>;
#endif

}  // namespace ingot::inline INGOT_ABI::detail::cpu
