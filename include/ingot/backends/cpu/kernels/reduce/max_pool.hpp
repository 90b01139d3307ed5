// Max pooling with a window of 2x2 or 3x3.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <type_traits>

#include "ingot/backends/cpu/epilogue/stored_rows.hpp"
#include "ingot/backends/cpu/runtime/footprints.hpp"
#include "ingot/backends/cpu/runtime/kernel_concept.hpp"

namespace ingot::inline INGOT_ABI::detail::cpu {

/// A unit of work is one row of the output. Taking a value twice changes no maximum, so a tap in the padding reads the
/// nearest pixel, and the last vector of channels overlaps the one before it.
struct SmallMaxPool {
  using Heads = LayerSet<Pool2d>;
  static constexpr bool is_special = true;

  int batch = 1;
  int channels = 1;
  int lanes = 1;
  Window window = {};
  Epilogue epilogue = {};  ///< Applied in a second pass over the row.
  ElementType input_type = ElementType::f32;

  static constexpr bool takes(const Machine& machine, const Graph& graph, NodeId id) {
    const auto pool = graph.as<Pool2d>(id);
    const Shape& image = graph.input_shape(id, 0);
    const Window window = pool.window(image);
    const auto fits = [&](const WindowAxis& axis) {
      return axis.kernel == window.rows.kernel && axis.dilation == 1 && axis.before < axis.kernel &&
             (graph[id].varies ? axis.after < axis.kernel && !pool.is_global(image)
                               : axis.position(axis.output - 1, 0) < axis.input);
    };
    return pool.pooling == Pooling::max && image[3] >= machine.lanes && !has_bit(graph[id].open_axes, 3) &&
           (window.rows.kernel == 2 || window.rows.kernel == 3) && fits(window.rows) && fits(window.columns);
  }

  static constexpr SmallMaxPool of(const Machine& machine, const Graph& graph, NodeId id) {
    const Shape& image = graph.input_shape(id, 0);
    return {image[0],
            image[3],
            machine.lanes,
            graph.as<Pool2d>(id).window(image),
            epilogue_of(graph, id),
            graph[graph.input(id, 0)].info.type};
  }

  /// The commonest pool stands between two convolutions, and rounding commutes with a maximum.
  constexpr Narrowing narrowing() const { return {epilogue.count == 0, 1}; }

  struct Form {
    int taps = 2;
    bool reads_bf16 = false;
    bool writes_bf16 = false;

    constexpr bool operator==(const Form&) const = default;
  };
  static constexpr Form form_of(const SmallMaxPool& pool) {
    return {pool.window.rows.kernel, pool.input_type == ElementType::bf16,
            pool.epilogue.output_type == ElementType::bf16};
  }
  template <class Arch>
  static constexpr auto all_forms() {
    std::array<Form, NarrowFloats<Arch>::has_bf16 ? 8 : 2> forms{};
    for (std::size_t i = 0; i < forms.size(); ++i) forms[i] = {(i & 1) != 0 ? 3 : 2, (i & 2) != 0, (i & 4) != 0};
    return forms;
  }

  constexpr int units() const { return batch * window.rows.output; }
  constexpr std::int64_t cycles() const {
    return std::int64_t{units()} * window.columns.output * divide_up(channels, lanes) * window.rows.kernel *
           window.columns.kernel;
  }
  constexpr KernelInfo info() const { return {"max-pool", 1, lanes}; }
  Footprint footprint(const KernelCall& call, int begin, int end) const {
    return footprint_of_rows(call, window.rows, begin, end - 1);
  }

  template <class Arch, Form F>
  [[gnu::noinline, gnu::flatten]] static void pool_row(const SmallMaxPool& pool, const KernelCall& call, int unit) {
    using S = Simd<Arch>;
    using N = NarrowFloats<Arch>;
    using From = std::conditional_t<F.reads_bf16, Bf16, float>;
    const auto [rows, columns] = pool.window;
    const int channels = pool.channels;
    auto* to = call.output.as<std::conditional_t<F.writes_bf16, Bf16, float>>() + unit * columns.output * channels;
    const From* lines[F.taps];
    INGOT_UNROLL for (int i = 0; i < F.taps; ++i) {
      const int y = std::clamp(rows.position(unit % rows.output, i), 0, rows.input - 1);
      lines[i] = call.inputs[0].as<From>() + (unit / rows.output * rows.input + y) * columns.input * channels;
    }
    for (int x = 0, left = -columns.before; x < columns.output; ++x, left += columns.stride, to += channels) {
      std::ptrdiff_t offsets[F.taps];
      INGOT_UNROLL for (int j = 0; j < F.taps; ++j) offsets[j] = std::clamp(left + j, 0, columns.input - 1) * channels;
      for (int start = 0; start < channels; start += S::lanes) {
        const std::ptrdiff_t channel = std::min(start, channels - S::lanes);
        typename S::Batch largest[F.taps];
        INGOT_UNROLL for (int j = 0; j < F.taps; ++j) {
          largest[j] = N::load(lines[0] + offsets[j] + channel);
          INGOT_UNROLL for (int i = 1; i < F.taps; ++i) largest[j] =
              S::maximum(largest[j], N::load(lines[i] + offsets[j] + channel));
          if (j > 0) largest[0] = S::maximum(largest[0], largest[j]);
        }
        N::store(to + channel, largest[0]);
      }
    }
  }

  template <class Arch, class P>
  static void run(P pool, const std::byte* /*packed*/, const KernelCall& call, int begin, int end,
                  std::byte* /*scratch*/) {
    const auto row = select_kernel<form_of, all_forms<Arch>()>(pool, []<Form F>() { return &pool_row<Arch, F>; });
    const Target target = target_of(pool->epilogue, call);
    const WindowAxis& columns = pool->window.columns;
    for (int unit = begin; unit < end; ++unit) {
      row(*pool, call, unit);
      apply_epilogue_in_place<Arch>(part<&SmallMaxPool::epilogue>(pool), target,
                                    {unit * columns.output, 0, columns.output, pool->channels});
    }
  }
};

}  // namespace ingot::inline INGOT_ABI::detail::cpu
