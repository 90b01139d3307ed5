// The blocking loop of every convolution, dense layer and matmul, on any instruction.
//
// The rows of A are cut into blocks. A block is brought into the instruction's form once, and stays in cache while the
// panels of B pass. Within a panel the tiles go down the block, so the panel is read from memory once. A unit of work
// is one tile, and units count block by block and then panel by panel. So threads can share them evenly, however few
// blocks and panels there are.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "ingot/backends/cpu/gemm/balance_rows.hpp"
#include "ingot/backends/cpu/gemm/gathered_rows.hpp"
#include "ingot/backends/cpu/gemm/implicit_gemm.hpp"
#include "ingot/backends/cpu/gemm/multiplier.hpp"
#include "ingot/backends/cpu/gemm/padded_band.hpp"
#include "ingot/backends/cpu/gemm/row_sums.hpp"

namespace ingot::inline INGOT_ABI::detail::cpu {

/// Some neighbouring panels of one B, or all panels of all groups.
struct PanelRange {
  const std::byte* panels = nullptr;
  int first = 0;
  int count = 1;
};

/// The handle with which a kernel that has a `product` runs this loop. Only the tiles of a large one gain by constant
/// extents, so all such layers share one loop.
template <class P>
[[gnu::always_inline]] inline auto blocking_handle(P kernel) {
  if constexpr (P::is_fixed) {
    if constexpr (P::value.product.is_small) {
      return kernel;
    } else {
      return Dynamic{&*kernel};
    }
  } else {
    return kernel;
  }
}

/// `P` is a handle on an `ImplicitGemm`.
template <InstructionTrait I, class P>
class BlockedGemm {
  using A = typename I::A;

 public:
  /// `packed` starts with the layout's prefix. `zero_point_input` is the activations', for integers.
  [[gnu::always_inline]] BlockedGemm(P problem, const TileKernels<I>& kernels, const KernelCall& call,
                                     int zero_point_input, const std::byte* packed, std::byte* scratch)
      : problem_(problem),
        multiply_(problem->gemm, kernels),
        input_(Activations<I>::of(call.inputs[0], call.inputs[zero_point_input])),
        tensors_(target_of(problem->gemm.epilogue, call)),
        prefix_(packed),
        scratch_(scratch),
        block_tiles_(P::is_fixed ? problem->gemm.tiling.block_tiles
                                 : problem->block_tiles_for(call.executor.concurrency())) {
    if constexpr (I::info.is_integer()) {
      target_ = {&tensors_, packed, input_.zero};
    } else {
      target_ = tensors_;
      if (problem->gemm.line_outputs == 0) short_steps_ = problem->filled.short_steps(call);
    }
  }
  BlockedGemm(const BlockedGemm&) = delete;
  BlockedGemm& operator=(const BlockedGemm&) = delete;
  ~BlockedGemm() = default;

  /// Does the units from `begin` up to `end` for one image, which starts at `offset` in the input and at `first_row` in
  /// the output.
  [[gnu::always_inline]] void run(std::ptrdiff_t offset, int first_row, const PanelRange& range, int begin, int end) {
    const Gemm& gemm = problem_->gemm;
    const Tiling& tiling = gemm.tiling;
    const int groups = problem_->shape.groups;
    const int group_panels = groups == 1 ? range.count : range.count / groups;
    const Activations<I> image = input_.from(offset);
    const Multiplier<I>& multiply = multiplier();
    for (int unit = begin, block = begin / (block_tiles_ * range.count); unit < end; ++block) {
      const int first_tile = block * block_tiles_;
      const int tiles = std::min(block_tiles_, tiling.tiles - first_tile);
      const Rows rows{tiling.first_row(first_tile), tiling.first_row(first_tile + tiles)};
      const int stop = std::min(end, (first_tile + tiles) * range.count);
      const int within = unit - first_tile * range.count;
      Prefetcher ahead = next_rows(image, rows, tiles * range.count);
      PanelWork work{.first_row = first_row};
      for (int panel = within / tiles, tile = within % tiles, loaded = -1; unit < stop; tile = 0) {
        const int group = groups == 1 ? 0 : panel / group_panels;
        if (group != loaded) load(image, rows, group, loaded < 0, work);
        loaded = group;
        const int count = std::min(tiles - tile, stop - unit);
        work.panels = count < tiles ? 1 : std::min((stop - unit) / tiles, (group + 1) * group_panels - panel);
        work.panel = range.panels + panel * gemm.panel_step;
        work.panel_index = range.first + panel - group * group_panels;
        work.first_column = group * gemm.weights.columns;
        if (!is_short()) [[likely]] {
          multiply(work, target_, first_tile + tile, first_tile + tile + count, ahead);
        } else if constexpr (may_be_short) {
          multiply_filled(work, first_tile + tile, first_tile + tile + count, ahead);
        }
        unit += work.panels * count;
        panel += work.panels;
      }
    }
  }

 private:
  struct Rows {
    int begin = 0;
    int end = 0;
  };

  static constexpr bool is_known([[maybe_unused]] bool (*fact)(const ImplicitGemm&)) {
    if constexpr (P::is_fixed) return fact(P::value);
    return false;
  }

  static constexpr bool may_be_short =
      !I::info.is_integer() && !is_known([](const ImplicitGemm& of) { return of.filled.input == 0; });
  [[gnu::always_inline]] bool is_short() const { return may_be_short && short_steps_ > 0; }

  /// In a short block of a stream, computes the tiles that hold a filled step and clears the others.
  [[gnu::noinline]] void multiply_filled(const PanelWork& work, int begin, int end, Prefetcher& ahead) const {
    const Gemm& gemm = problem_->gemm;
    const auto row_of = [&](int tile) { return work.first_row + gemm.tiling.first_row(tile); };
    const auto is_filled = [&](int tile) {
      return problem_->filled.has_any(short_steps_, row_of(tile), row_of(tile + 1));
    };
    const int column = work.panel_index * gemm.weights.panel_columns();
    const int columns = std::min(work.panels * gemm.weights.panel_columns(), gemm.weights.columns - column);
    for (int last = begin; begin < end; begin = last) {
      while (last < end && is_filled(last) == is_filled(begin)) ++last;
      if (is_filled(begin)) {
        multiply_(work, target_, begin, last, ahead);
      } else {
        clear_rows(gemm.epilogue, tensors_, row_of(begin), row_of(last), work.first_column + column, columns);
      }
    }
  }

  /// The tiles are given addresses in this object, so the compiler would not see that a member holds constants.
  [[gnu::always_inline]] decltype(auto) multiplier() const {
    if constexpr (P::is_fixed && !I::info.is_matrix()) {
      return Multiplier<I>(part<&ImplicitGemm::gemm>(problem_));
    } else {
      return (multiply_);
    }
  }

  /// Spreads the fetches for the rows after these over this block's `tiles`.
  [[gnu::always_inline]] Prefetcher next_rows(const Activations<I>& image, Rows rows, int tiles) const {
    if (problem_->gemm.prefetch != Prefetch::callers_choice) return {};
    // A window's lines are fetched whole, at the pace at which it uses them up and that far below it.
    const ConvShape& shape = problem_->shape;
    const WindowAxis& down = shape.window.rows;
    const std::int64_t input_line = std::int64_t{shape.window.columns.input} * shape.channels * image.element_bytes();
    const std::int64_t row_bytes = input_line * down.stride / shape.window.columns.output;
    const std::int64_t lead = down.output > 1 ? (down.kernel - down.before) * input_line : 0;
    const std::int64_t fetches = std::max<std::int64_t>(tiles * problem_->gemm.tile_fetches(), 1);
    return Prefetcher(image.values, lead + rows.end * row_bytes,
                      divide_up((rows.end - rows.begin) * row_bytes, fetches));
  }

  /// Points `work` at a block's rows of A for one group. `is_first` says that nothing of the block is in scratch yet.
  [[gnu::always_inline]] void load(const Activations<I>& image, Rows rows, int group, bool is_first, PanelWork& work) {
    const ConvShape& shape = problem_->shape;
    const Gemm& gemm = problem_->gemm;
    const int channel = group * (shape.channels / shape.groups);
    A* const copy = reinterpret_cast<A*>(scratch_ + problem_->row_sum_bytes());
    if (problem_->source == RowSource::in_place) {
      work.a = image.from(channel).values;
      return;
    }
    // Rows that run on through the padding count as the nearest pixel.
    const int width = shape.window.columns.output;
    const auto pixel_of = [&](int row) {
      return gemm.line_outputs == 0 ? row : row / gemm.line.count * width + std::min(row % gemm.line.count, width - 1);
    };
    const int first = pixel_of(rows.begin);
    const int last = pixel_of(rows.end - 1);
    if constexpr (I::info.pairs) {
      load_balanced(image.from(channel), rows, copy + line_values, work);
    } else if (image.has_type_of_a() && problem_->band_is_image(rows.end)) {
      work.a = image.from(channel).values;
    } else if (problem_->source == RowSource::band) {
      work.a = copy + channel;
      work.a_origin = std::ptrdiff_t{first / width} * gemm.line_stride;
      if (last / width == first / width && gemm.line_outputs == 0) work.a_origin += first % width * gemm.line.stride;
      if (is_first) copy_band(image, copy, work.a_origin, first, last);
    } else if constexpr (!std::is_same_v<A, float> &&
                         !is_known([](const ImplicitGemm& of) { return of.source <= RowSource::band; })) {
      work.a = copy;
      work.a_origin = std::ptrdiff_t{first} * gemm.line.stride;
      if (problem_->source == RowSource::gathered) {
        gather_rows<I>(problem_, image.from(channel), first, last + 1, gemm.line.stride, copy);
      } else {
        transpose_rows(image, rows, copy);
      }
    }
    if constexpr (sizeof(typename I::B) == 1) {
      if (!reinterpret_cast<const integer::OutputStage<typename I::Arch>*>(target_.stage)->has_weight_zero_points)
        return;
      auto* const sums = reinterpret_cast<std::uint32_t*>(scratch_);
      integer::sum_rows<I>(gemm, work, target_.stage + integer::stage_bytes, first, last + 1, sums);
      target_.row_sums = sums;
      target_.first_summed_row = work.first_row + first;
    }
  }

  [[gnu::always_inline]] void load_balanced(const Activations<I>& image, Rows rows, A* to, PanelWork& work) const {
    const Gemm& gemm = problem_->gemm;
    const A* from = to;
    std::ptrdiff_t stride = gemm.line.stride;
    if (is_pointwise(problem_->shape.window)) {
      stride = problem_->shape.channels;
      from = reinterpret_cast<const A*>(image.values) + rows.begin * stride;
    } else {
      gather_rows<I>(problem_, image, rows.begin, rows.end, stride, to);
    }
    balance::rows<typename I::Arch>(gemm.weights, prefix_, from, stride, rows.end - rows.begin, to);
    work.a = to;
    work.a_origin = std::ptrdiff_t{rows.begin} * gemm.line.stride;
  }

  [[gnu::always_inline]] void copy_band([[maybe_unused]] const Activations<I>& image, [[maybe_unused]] A* to,
                                        [[maybe_unused]] std::ptrdiff_t origin, [[maybe_unused]] int first,
                                        [[maybe_unused]] int last) const {
    if constexpr (is_known([](const ImplicitGemm& of) { return of.source != RowSource::band; })) {
      return;
    } else if constexpr (is_known([](const ImplicitGemm& of) { return is_pointwise(of.shape.window); })) {
      image.copy(origin, (last + 1 - first) * problem_->shape.channels, to);
    } else {
      PaddedBand<I>{problem_->shape, image, to, origin}.copy(first, last);
    }
  }

  /// Only integers come here: reals are multiplied in f32, which reads a transposed matrix in place.
  void transpose_rows([[maybe_unused]] const Activations<I>& matrix, [[maybe_unused]] Rows rows,
                      [[maybe_unused]] A* to) const {
    if constexpr (I::info.is_integer()) {
      const std::ptrdiff_t stride = problem_->gemm.line.stride;
      const std::uint8_t flip = integer::flip_for<I>(matrix.type);
      const auto* from = reinterpret_cast<const std::uint8_t*>(matrix.values) + rows.begin;
      for (int k = problem_->shape.channels; k > 0; --k, ++to, from += problem_->gemm.tiling.rows) {
        for (int r = 0; r < rows.end - rows.begin; ++r) to[r * stride] = static_cast<A>(from[r] ^ flip);
      }
    }
  }

  P problem_;
  Multiplier<I> multiply_;
  Activations<I> input_;
  Target tensors_;
  TargetOf<I> target_;
  const std::byte* prefix_;
  std::byte* scratch_;
  int block_tiles_;
  int short_steps_ = 0;
};

}  // namespace ingot::inline INGOT_ABI::detail::cpu
