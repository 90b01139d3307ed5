// RoiAlign, with vectors along the channels.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>

#include "ingot/backends/cpu/isa/simd.hpp"
#include "ingot/backends/cpu/kernels/indexing/indexed_slices.hpp"
#include "ingot/backends/cpu/runtime/kernel_concept.hpp"

namespace ingot::inline INGOT_ABI::detail::cpu {

/// A unit of work is one row of bins of one box. A sample's weights are products of one for a row and one for a column,
/// so each axis of a bin gets a list in scratch of the pixels that it reads. Neighbouring samples share pixels, which
/// an average reads once, with the sum of their weights.
struct RoiBins {
  using Heads = LayerSet<RoiAlign>;

  RoiAlign layer = {};
  Shape images = {};
  int boxes = 1;

  static constexpr bool takes(const Machine& /*machine*/, const Graph& graph, NodeId id) {
    return is_index_type(graph[graph.input(id, 2)].info.type);
  }
  static constexpr const char* refusal(const Graph& /*graph*/, NodeId /*id*/) {
    return "the indices must be i32 or i64";
  }
  static constexpr RoiBins of(const Machine& /*machine*/, const Graph& graph, NodeId id) {
    return {graph.as<RoiAlign>(id), graph.input_shape(id, 0), graph.shape(id)[0]};
  }

  struct Tap {
    int offset;
    float weight;
  };

  constexpr std::size_t most_taps(int axis) const {
    return 2 * (layer.samples > 0 ? layer.samples : std::size_t{2} * images[axis] + 3);
  }
  constexpr int units() const { return boxes * layer.size.height; }
  constexpr std::int64_t cycles() const { return std::int64_t{units()} * layer.size.width * (images[3] + 100); }
  constexpr KernelInfo info() const {
    return {.name = "roi-align", .scratch_bytes = sizeof(Tap) * (most_taps(1) + most_taps(2))};
  }

  template <class Arch>
  Status lead(const KernelCall& call) const {
    return ok_if(are_in_range(call.inputs[2], images.first(1)));
  }

  /// Lists one axis of a bin, and returns how long the list is.
  int list_taps(const RoiAlign::Samples& samples, int axis, Tap* taps) const {
    const bool averages = layer.pooling == Pooling::average;
    const auto stride = static_cast<int>(images.size(axis + 1, 4));
    const int last = images[axis] - 1;
    const double share = averages ? 1 / samples.all : 1;
    int count = 0;
    const auto add = [&](int pixel, double weight) {
      const Tap tap{pixel * stride, static_cast<float>(weight * share)};
      for (int i = std::max(count - 2, 0); averages && i < count; ++i) {
        if (taps[i].offset != tap.offset) continue;
        taps[i].weight += tap.weight;
        return;
      }
      taps[count++] = tap;
    };
    for (int i = 0; i < samples.inside; ++i) {
      const double position = std::clamp<double>(samples.first + i * samples.step, 0, last);
      const auto below = static_cast<int>(position);
      add(below, below + 1 - position);
      add(std::min(below + 1, last), position - below);
    }
    return count;
  }

  struct Bin {
    const Tap* rows;
    int row_count;
    const Tap* columns;
    int column_count;
    float start;  ///< What the pooling starts from.
  };

  /// `Vectors` vectors of channels, of which the last has `lanes`.
  template <class Arch, int Vectors>
  [[gnu::always_inline]] void pool(const Bin& bin, const float* image, int lanes, float* to) const {
    using S = Simd<Arch>;
    using Batch = typename S::Batch;
    const bool averages = layer.pooling == Pooling::average;
    Batch totals[Vectors];
    INGOT_UNROLL for (Batch& total : totals) total = Batch(bin.start);
    for (int i = 0; i < bin.row_count; ++i) {
      for (int j = 0; j < bin.column_count; ++j) {
        const float* from = image + bin.rows[i].offset + bin.columns[j].offset;
        const Batch weight(bin.rows[i].weight * bin.columns[j].weight);
        const auto value = [&](int v) { return S::load(from + v * S::lanes, lanes); };
        if (averages) {
          INGOT_UNROLL for (int v = 0; v < Vectors; ++v) totals[v] = S::multiply_add(value(v), weight, totals[v]);
        } else {
          INGOT_UNROLL for (int v = 0; v < Vectors; ++v) totals[v] = S::maximum(totals[v], value(v) * weight);
        }
      }
    }
    INGOT_UNROLL for (int v = 0; v < Vectors; ++v) S::store(to + v * S::lanes, totals[v], lanes);
  }

  template <class Arch>
  [[gnu::noinline, gnu::flatten]] void run_row(const KernelCall& call, int unit, Tap* rows) const {
    constexpr int lanes = Simd<Arch>::lanes;
    const int box = unit / layer.size.height;
    const int channels = images[3];
    const float* const corners = call.inputs[1].as() + 4 * box;
    const float* const image =
        call.inputs[0].as() + (index_at(call.inputs[2], box) + images[0]) % images[0] * images.size(1, 4);
    const RoiAlign::Samples down = layer.samples_of(corners, images, 1, unit % layer.size.height);
    const int row_count = list_taps(down, 1, rows);
    Tap* const columns = rows + row_count;
    for (int x = 0; x < layer.size.width; ++x) {
      const RoiAlign::Samples across = layer.samples_of(corners, images, 2, x);
      const double all = down.all * across.all;
      Bin bin{rows, row_count, columns, list_taps(across, 2, columns), 0};
      if (std::isnan(all)) {
        bin.start = std::numeric_limits<float>::quiet_NaN();
      } else if (layer.pooling == Pooling::max && all > 0 && down.inside == down.all && across.inside == across.all) {
        bin.start = -std::numeric_limits<float>::infinity();
      }
      float* const to = call.output.as() + (unit * layer.size.width + x) * channels;
      int c = 0;
      for (; c + 8 * lanes <= channels; c += 8 * lanes) pool<Arch, 8>(bin, image + c, lanes, to + c);
      for (; c < channels; c += lanes) pool<Arch, 1>(bin, image + c, channels - c, to + c);
    }
  }

  template <class Arch, class P>
  static void run(P bins, const std::byte* /*packed*/, const KernelCall& call, int begin, int end, std::byte* scratch) {
    for (int unit = begin; unit < end; ++unit)
      bins->template run_row<Arch>(call, unit, reinterpret_cast<Tap*>(scratch));
  }
};

}  // namespace ingot::inline INGOT_ABI::detail::cpu
