// Max and average pooling, vectorised across channels.
#pragma once

#include <array>
#include <limits>

#include "ingot/backends/cpu/epilogue/accumulators.hpp"
#include "ingot/backends/cpu/kernels/conv/window_taps.hpp"
#include "ingot/backends/cpu/kernels/reduce/lines.hpp"
#include "ingot/backends/cpu/runtime/kernel_concept.hpp"

namespace ingot::inline INGOT_ABI::detail::cpu {

struct PoolForm {
  Pooling pooling = Pooling::max;
  int vectors = 1;  ///< How many vectors of channels are pooled at once.

  constexpr bool operator==(const PoolForm&) const = default;
};

INGOT_HIDDEN inline constexpr std::array<PoolForm, 4> all_pool_forms{
    {{Pooling::max, 1}, {Pooling::max, 4}, {Pooling::average, 1}, {Pooling::average, 4}}};

/// A unit of work is one row of the output.
struct Pool {
  using Heads = LayerSet<Pool2d>;

  int batch = 1;
  int channels = 1;
  int lanes = 1;
  Window window = {};
  bool count_padding = false;
  PoolForm form = {};
  Epilogue epilogue = {};

  static constexpr bool takes(const Machine& /*machine*/, const Graph& graph, NodeId id) { return is_f32(graph, id); }

  static constexpr Pool of(const Machine& machine, const Graph& graph, NodeId id) {
    const auto pool = graph.as<Pool2d>(id);
    const Shape& image = graph.input_shape(id, 0);
    const int vectors = divide_up(image[3], machine.lanes);
    return {image[0],
            image[3],
            machine.lanes,
            pool.window(image),
            pool.count_padding,
            {pool.pooling, vectors % 4 == 0 || vectors > 8 ? 4 : 1},
            epilogue_of(graph, id)};
  }

  static constexpr PoolForm form_of(const Pool& pool) { return pool.form; }

  constexpr int units() const { return batch * window.rows.output; }
  constexpr std::int64_t cycles() const {
    return std::int64_t{units()} * window.columns.output * divide_up(channels, lanes) * window.rows.kernel *
           window.columns.kernel;
  }
  constexpr KernelInfo info() const { return {"pool", 1, form.vectors * lanes, 0, operand_mask(epilogue)}; }

  template <class Arch, PoolForm Form, class P>
  [[gnu::noinline, gnu::flatten]] static void pool_rows(P pool, const float* images, const Target& target, int begin,
                                                        int end) {
    using S = Simd<Arch>;
    using Batch = typename S::Batch;
    constexpr bool is_max = Form.pooling == Pooling::max;
    const WindowAxis rows = pool->window.rows;
    const WindowAxis columns = pool->window.columns;
    const int channels = pool->channels;
    const auto divisor = [&](const WindowAxis& axis, int out, Taps inside) {
      return (pool->count_padding ? taps_within(axis, out, -axis.before, axis.input + axis.after) : inside).count();
    };
    for (int unit = begin; unit < end; ++unit) {
      const int y = unit % rows.output;
      const float* image = images + unit / rows.output * rows.input * columns.input * channels;
      const Taps down = taps_within(rows, y, 0, rows.input);
      for (int x = 0; x < columns.output; ++x) {
        const Taps across = taps_within(columns, x, 0, columns.input);
        const float scale = 1.F / static_cast<float>(std::max(1, divisor(rows, y, down) * divisor(columns, x, across)));
        for (int channel = 0; channel < channels; channel += Form.vectors * S::lanes) {
          const int count = part_inside(channels, channel, Form.vectors * S::lanes);
          Accumulators<Arch, 1, Form.vectors> result;
          CompensatedSum<Arch> totals[Form.vectors];
          Batch partial[Form.vectors];
          INGOT_UNROLL for (int v = 0; v < Form.vectors; ++v) {
            partial[v] = Batch(is_max ? -std::numeric_limits<float>::infinity() : 0.F);
          }
          for (int i = down.begin, pending = 0; i < down.end; ++i) {
            for (int j = across.begin; j < across.end; ++j) {
              const bool adds_four = !is_max && j + 4 <= across.end;  // Or each addition would wait for the last.
              const float* pixel =
                  image + (rows.position(y, i) * columns.input + columns.position(x, j)) * channels + channel;
              INGOT_UNROLL for (int v = 0; v < Form.vectors; ++v) {
                const auto tap = [&](int k) __attribute__((always_inline)) {
                  return S::load(pixel + k * columns.dilation * channels + v * S::lanes, count - v * S::lanes);
                };
                partial[v] = is_max ? S::maximum(partial[v], tap(0))
                                    : partial[v] + (adds_four ? (tap(0) + tap(1)) + (tap(2) + tap(3)) : tap(0));
              }
              if (adds_four) j += 3;
              if (is_max || rows.kernel * columns.kernel <= plain_sum_terms || ++pending < plain_sum_terms) continue;
              pending = 0;
              INGOT_UNROLL for (int v = 0; v < Form.vectors; ++v) {
                totals[v].add(partial[v]);
                partial[v] = Batch(0.F);
              }
            }
          }
          INGOT_UNROLL for (int v = 0; v < Form.vectors; ++v) result.at[0][v] =
              is_max ? partial[v] : (totals[v].total + partial[v]) * scale;
          result.store_tile(part<&Pool::epilogue>(pool), target, {unit * columns.output + x, channel, 1, count});
        }
      }
    }
  }

  template <class Arch, class P>
  static void run(P pool, const std::byte* /*packed*/, const KernelCall& call, int begin, int end,
                  std::byte* /*scratch*/) {
    const auto rows =
        select_kernel<form_of, all_pool_forms>(pool, []<PoolForm Form>() { return &pool_rows<Arch, Form, P>; });
    rows(pool, call.inputs[0].as(), target_of(pool->epilogue, call), begin, end);
  }
};

}  // namespace ingot::inline INGOT_ABI::detail::cpu
