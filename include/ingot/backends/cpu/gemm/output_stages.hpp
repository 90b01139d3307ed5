// What a GEMM's tile starts from and what becomes of its sums: an epilogue for reals, and rescaling for integers.
//
// A stage is made for one panel. `stage(v)` is what the sums of its `v`-th vector start from, and `store` takes a tile.
#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "ingot/backends/cpu/epilogue/accumulators.hpp"
#include "ingot/backends/cpu/epilogue/bounded_rescaling.hpp"
#include "ingot/backends/cpu/epilogue/output_stage.hpp"
#include "ingot/backends/cpu/gemm/gemm.hpp"
#include "ingot/backends/cpu/gemm/widening_sums.hpp"

namespace ingot::inline INGOT_ABI::detail::cpu {

template <InstructionTrait I, int Vectors, class P>
class EpilogueStage {
  using S = Simd<typename I::Arch>;
  using Batch = typename S::Batch;
  /// Only a matrix instruction is fast enough for tensors in bf16 to pay, so no other has code for them.
  static constexpr bool mixed = I::info.is_matrix();

 public:
  using Target = cpu::Target;

  [[gnu::always_inline]] EpilogueStage(P gemm, const Target& target, const PanelWork& work)
      : gemm_(gemm), target_(target), bias_(reinterpret_cast<const float*>(work.panel)) {
    const int within = work.panel_index * gemm->weights.vectors * S::lanes;
    const int columns = gemm->weights.columns;
    column_ = work.first_column + within;
    last_lanes_ = columns % S::lanes == 0 ? S::lanes : columns - within - (Vectors - 1) * S::lanes;
  }

  [[gnu::always_inline]] Batch operator()(int v) const {
    return gemm_->weights.header_bytes > 0 ? S::load(bias_ + v * S::lanes) : Batch(0.F);
  }

  /// Fetches the lines of the output, and of a shortcut, that this or a later tile will touch.
  template <int Rows>
  [[gnu::always_inline]] void prefetch(int row) const {
    if (!gemm_->streams_output) return;
    const Epilogue& epilogue = gemm_->epilogue;
    const std::ptrdiff_t stride = epilogue.output_stride;
    const std::ptrdiff_t corner = row * stride + column_ + gemm_->output_ahead;
    const bool has_shortcut = epilogue.count > 0 && epilogue.steps[0].row_stride == stride;
    INGOT_UNROLL for (int c = 0; c < Vectors * S::lanes; c += line_values) {
      Prefetcher lines(target_.output, corner + c, stride);
      INGOT_UNROLL for (int r = 0; r < Rows; ++r) lines.fetch();
      if (!has_shortcut) continue;
      lines = Prefetcher(target_.operands[0], corner + c, stride);
      INGOT_UNROLL for (int r = 0; r < Rows; ++r) lines.fetch();
    }
  }

  template <int Rows>
  [[gnu::always_inline]] void store(const Batch (&sums)[Rows][Vectors], int row, int /*rows_after*/) const {
    store_vectors(sums, row, 0);
  }

  template <int Rows>
  [[gnu::always_inline]] void store(const WideningSums<I, Rows, Vectors>& sums, int row, int /*rows_after*/) const {
    sums.give([&](const auto& some, int first) __attribute__((always_inline)) { store_vectors(some, row, first); });
  }

 private:
  template <int Rows, int Count>
  [[gnu::always_inline]] void store_vectors(const Batch (&sums)[Rows][Count], int row, int first) const {
    Accumulators<typename I::Arch, Rows, Count, mixed> tile;
    INGOT_UNROLL for (int i = 0; i < Rows * Count; ++i) tile.at[i / Count][i % Count] = sums[i / Count][i % Count];
    tile.store_whole_tile(part<&Gemm::epilogue>(gemm_), target_, row, column_ + first * S::lanes,
                          first + Count < Vectors ? S::lanes : last_lanes_);
  }

  P gemm_;
  const Target& target_;
  const float* bias_;
  int column_;
  int last_lanes_;
};

namespace integer {

/// A panel's header for one vector of columns.
template <class Arch>
struct Columns {
  using Words = typename IntegerSimd<Arch>::Words;

  Words bias;
  Words weight_sums;  ///< Less their zero point.
  Words zero_points;  ///< Of weights that are bytes. Those of 16 bits have it taken off.
  Factors<Arch> factors;

  /// Activations keep their zero point, whose share is taken out through the sums of the weights.
  [[gnu::always_inline]] Words start(int activations_zero_point) const {
    return bias - weight_sums * static_cast<std::uint32_t>(activations_zero_point);
  }
};

/// The bytes of `Columns` for each column.
INGOT_HIDDEN inline constexpr int column_header_bytes = 5 * sizeof(std::int32_t);

/// Where an integer GEMM writes, and what it needs besides its panels.
struct Target {
  const cpu::Target* tensors = nullptr;  ///< Its output has the type of the result.
  const std::byte* stage = nullptr;      ///< The layer's `OutputStage`.
  int zero_point = 0;                    ///< Of the activations, as the instruction takes them.
  /// Where weights that are bytes have zero points, the sum of each row of A from `first_summed_row` on. Else null.
  const std::uint32_t* row_sums = nullptr;
  int first_summed_row = 0;
};

/// Stores the vectors from the `Index`-th on, `Vectors` to a row. `pack` makes each four of them one vector of `bytes`.
template <class Arch, int Vectors, int Index = 0, class Ints, int Count>
[[gnu::always_inline]] inline void store_rows_of_bytes(
    const auto& pack, const Ints (&steps)[Count], std::uint8_t* to, std::ptrdiff_t stride,
    typename IntegerSimd<Arch>::Bytes bytes = typename IntegerSimd<Arch>::Bytes{}) {
  using V = IntegerSimd<Arch>;
  if constexpr (Index % 4 == 0) {
    constexpr int last = Count - 1;
    bytes = pack(steps[Index], steps[std::min(Index + 1, last)], steps[std::min(Index + 2, last)],
                 steps[std::min(Index + 3, last)]);
  }
  constexpr int together = Vectors == 3 ? 1 : Vectors;
  V::template store_bytes<Index % 4 * V::lanes, together * V::lanes>(
      to + Index / Vectors * stride + Index % Vectors * V::lanes, bytes, V::width);
  if constexpr (Index + together < Count) {
    store_rows_of_bytes<Arch, Vectors, Index + together>(pack, steps, to, stride, bytes);
  }
}

template <InstructionTrait I, int Vectors, GemmResult Result, class P>
class RescalingStage {
  using Arch = typename I::Arch;
  using V = IntegerSimd<Arch>;
  using Ints = typename V::Ints;
  using Words = typename V::Words;
  /// With AVX alone, or AVX-512 without its part for bytes, integer vectors are narrower than real ones.
  using RealArch = NarrowerArch<Arch, V::lanes>;
  static constexpr int width = Vectors * V::lanes;
  static constexpr Rounding rounding = Result == GemmResult::fast ? Rounding::fast : Rounding::exact;
  static_assert(sizeof(Columns<Arch>) == std::size_t{column_header_bytes} * V::lanes);

 public:
  using Target = integer::Target;

  /// It copies what it needs, as a stored byte could alias the originals.
  [[gnu::always_inline]] RescalingStage(P gemm, const Target& target, const PanelWork& work)
      : target_{target.tensors, target.stage, target.zero_point, target.row_sums, target.first_summed_row},
        output_(reinterpret_cast<std::uint8_t*>(target.tensors->output)),
        gemm_(gemm),
        headers_(reinterpret_cast<const Columns<Arch>*>(work.panel)),
        stride_(gemm->epilogue.output_stride),
        bounded_(stage(), Vectors, [this](int v) -> const auto& { return headers_[v].factors; }) {
    const int within = work.panel_index * gemm->weights.vectors * V::lanes;
    column_ = work.first_column + within;
    columns_ = gemm->weights.columns - within;
    INGOT_UNROLL for (int v = 0; v < Vectors; ++v) first_[v] =
        bounded_.start(as<Ints>(headers_[v].start(target.zero_point)));
  }

  [[gnu::always_inline]] Ints operator()(int v) const { return first_[v]; }

  template <int Rows>
  static void prefetch(int /*row*/) {}

  /// `rows_after` is how many rows of this panel the caller stores next.
  template <int Rows>
  [[gnu::always_inline]] void store(const Ints (&tile)[Rows][Vectors], int row, int rows_after) const {
    Ints sums[Rows * Vectors];
    INGOT_UNROLL for (int i = 0; i < Rows * Vectors; ++i) sums[i] = tile[i / Vectors][i % Vectors];
    if (sizeof(typename I::B) == 1 && target_.row_sums != nullptr) {
      const std::uint32_t* row_sums = target_.row_sums + (row - target_.first_summed_row);
      if (stage().has_one_weight_zero_point) [[likely]] {
        INGOT_UNROLL for (int i = 0; i < Rows * Vectors; ++i) {
          sums[i] = as<Ints>(as<Words>(sums[i]) - row_sums[i / Vectors] * headers_[0].zero_points[0]);
        }
      } else {
        Words spilled[Rows * Vectors];
        INGOT_UNROLL for (int i = 0; i < Rows * Vectors; ++i) spilled[i] = as<Words>(sums[i]);
        _Pragma("GCC unroll 1") for (int i = 0; i < Rows * Vectors; ++i) spilled[i] -=
            headers_[i % Vectors].zero_points * row_sums[i / Vectors];
        INGOT_UNROLL for (int i = 0; i < Rows * Vectors; ++i) sums[i] = as<Ints>(spilled[i]);
      }
    }
    const std::ptrdiff_t corner = row * stride_ + column_;
    if constexpr (Result == GemmResult::converted) {
      Accumulators<RealArch, Rows, Vectors> reals;
      INGOT_UNROLL for (int i = 0; i < Rows * Vectors; ++i) {
        reals.at[i / Vectors][i % Vectors] = as<typename Simd<RealArch>::Batch::register_type>(V::floats_of(sums[i]));
      }
      reals.store_whole_tile(part<&Gemm::epilogue>(gemm_), *target_.tensors, row, column_, columns_ - width + V::lanes);
    } else if constexpr (Result == GemmResult::sums) {
      INGOT_UNROLL for (int i = 0; i < Rows * Vectors; ++i) {
        const int column = i % Vectors * V::lanes;
        V::store_bytes(output_ + 4 * (corner + i / Vectors * stride_ + column), as<typename V::Bytes>(sums[i]),
                       4 * std::min(columns_ - column, V::lanes));
      }
    } else {
      const auto factors = [headers = headers_](int i) -> const auto& { return headers[i % Vectors].factors; };
      if constexpr (rescales_bounded_sums(rounding)) {
        if (bounded_.applies()) {
          INGOT_UNROLL for (int i = 0; i < Rows * Vectors; ++i) sums[i] = bounded_.scaled(sums[i], factors(i));
          const auto pack = [this](auto... four) __attribute__((always_inline)) { return bounded_.bytes(four...); };
          return store_steps<Rows>(pack, sums, output_ + corner, rows_after);
        }
      }
      const OutputStage<Arch>& last = stage();
      last.template scale<rounding, Vectors>(sums, factors);
      store_steps<Rows>(last.template packer<rounding>(), sums, output_ + corner, rows_after);
    }
  }

 private:
  const OutputStage<Arch>& stage() const { return *reinterpret_cast<const OutputStage<Arch>*>(target_.stage); }

  template <int Rows>
  [[gnu::always_inline]] void store_steps(const auto& pack, const Ints (&steps)[Rows * Vectors], std::uint8_t* to,
                                          int rows_after) const {
    // Where the panel holds whole rows, what is stored past a row is written again with the rows that follow.
    const std::ptrdiff_t room_left = columns_ == stride_ ? (rows_after + 1) * stride_ : columns_;
    const bool has_whole_vectors = P::is_fixed && gemm_->weights.columns % V::lanes == 0;
    if (has_whole_vectors || room_left >= width) return store_rows_of_bytes<Arch, Vectors>(pack, steps, to, stride_);
    constexpr int room = std::bit_ceil<unsigned>(width);
    std::uint8_t held[Rows][room];
    store_rows_of_bytes<Arch, Vectors>(pack, steps, reinterpret_cast<std::uint8_t*>(held), room);
    for (int r = 0; r < Rows; ++r) copy_few<std::max(room / 2, 1)>(to + r * stride_, held[r], columns_);
  }

  Ints first_[Vectors];
  Target target_;
  std::uint8_t* output_;
  P gemm_;
  const Columns<Arch>* headers_;
  std::ptrdiff_t stride_;
  [[no_unique_address]] BoundedRescalingFor<Arch, rounding> bounded_;
  int column_;
  int columns_;  // Those from the panel's first to the product's last.
};

}  // namespace integer

template <InstructionTrait I, int Vectors, GemmResult Result, class P>
using OutputStageOf = std::conditional_t<I::info.is_integer(), integer::RescalingStage<I, Vectors, Result, P>,
                                         EpilogueStage<I, Vectors, P>>;

template <InstructionTrait I>
using TargetOf = std::conditional_t<I::info.is_integer(), integer::Target, Target>;

}  // namespace ingot::inline INGOT_ABI::detail::cpu
