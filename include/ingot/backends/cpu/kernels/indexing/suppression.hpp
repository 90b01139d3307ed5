// Non-maximum suppression, with vectors along the boxes that are kept.
#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>
#include <utility>

#include "ingot/backends/cpu/isa/simd.hpp"
#include "ingot/backends/cpu/kernels/indexing/ranks.hpp"
#include "ingot/backends/cpu/runtime/kernel_concept.hpp"

namespace ingot::inline INGOT_ABI::detail::cpu {

/// A box as its low edges, its high edges and its area.
struct BoxFields {
  float at[5];

  BoxFields(const float* box, bool centred) {
    for (int axis = 0; axis < 2; ++axis) {
      const float first = box[axis];
      const float second = box[axis + 2];
      at[axis] = centred ? first - second / 2 : std::min(first, second);
      at[axis + 2] = centred ? first + second / 2 : std::max(first, second);
    }
    at[4] = (at[2] - at[0]) * (at[3] - at[1]);
  }
};

INGOT_HIDDEN inline constexpr int most_box_bands = 64;

/// The boxes kept so far, as runs of one vector for each field. Many boxes are dealt into bands by their first edge,
/// and a box meets only the bands that it overlaps. That spares most pairs where a model moves each class's boxes to a
/// place of their own, as torchvision does.
template <class Arch>
class KeptBoxes {
  using S = Simd<Arch>;
  using Batch = typename S::Batch;
  static constexpr float infinity = std::numeric_limits<float>::infinity();

 public:
  /// `ranks` name the boxes that may be offered, of which `most` will be kept. `storage` has room for all of them,
  /// and a vector more for each band.
  KeptBoxes(const float* boxes, bool centred, std::span<const std::uint64_t> ranks, int most, float* storage)
      : band_count_(std::clamp(std::min(most, static_cast<int>(ranks.size())) / 128, 1, most_box_bands)) {
    const auto for_each_edge = [&](const auto& visit) {
      for (const std::uint64_t rank : ranks.first(band_count_ > 1 ? ranks.size() : 0)) {
        visit(BoxFields(boxes + 4 * static_cast<std::uint32_t>(rank), centred).at[0]);
      }
    };
    float highest = -infinity;
    for_each_edge([&](float edge) {
      lowest_ = std::min(lowest_, edge);
      highest = std::max(highest, edge);
    });
    scale_ = highest > lowest_ ? static_cast<float>(band_count_) / (highest - lowest_) : 0;
    for (int i = 0; i < band_count_; ++i) bands_[i] = {nullptr, 0, infinity, -infinity};
    for_each_edge([&](float edge) { ++band_of(edge).count; });
    for (Band& band : std::span(bands_, band_count_)) {
      band.runs = storage;
      storage += std::ptrdiff_t{5} * round_up(std::exchange(band.count, 0), S::lanes);
    }
  }

  /// Keeps a box unless it overlaps a kept one by more than the threshold, and returns whether it did.
  bool offer(const BoxFields& box, float threshold) {
    for (const Band& band : std::span(bands_, band_count_)) {
      if (band.low < box.at[2] && band.high > box.at[0] && suppresses(band, box, threshold)) return false;
    }
    Band& band = band_of(box.at[0]);
    const int lane = band.count % S::lanes;
    float* const run = band.runs + std::ptrdiff_t{5} * (band.count++ - lane);
    if (lane == 0) std::fill_n(run, 5 * S::lanes, 0.F);  // Empty boxes overlap nothing.
    for (int i = 0; i < 5; ++i) run[i * S::lanes + lane] = box.at[i];
    band.low = std::min(band.low, box.at[0]);
    band.high = std::max(band.high, box.at[2]);
    return true;
  }

 private:
  struct Band {
    float* runs;
    int count;
    float low;  ///< How far its boxes reach.
    float high;
  };

  Band& band_of(float edge) {
    const float place = (edge - lowest_) * scale_;
    return bands_[place > 0 ? static_cast<int>(std::min(place, static_cast<float>(band_count_ - 1))) : 0];
  }

  [[gnu::flatten]] static bool suppresses(const Band& band, const BoxFields& box, float threshold) {
    // A little low, so that only the division, which few pairs need, decides those near the threshold.
    const Batch screen(threshold / (1 + threshold) * 0.999F);
    for (const float* run = band.runs; run < band.runs + std::ptrdiff_t{5} * band.count; run += 5 * S::lanes) {
      const auto overlap = [&](int axis) {
        return S::at_most(S::load(run + (axis + 2) * S::lanes), Batch(box.at[axis + 2])) -
               S::at_least(S::load(run + axis * S::lanes), Batch(box.at[axis]));
      };
      const Batch shared = S::at_least(overlap(0), Batch(0.F)) * S::at_least(overlap(1), Batch(0.F));
      const Batch areas = S::load(run + 4 * S::lanes) + Batch(box.at[4]);
      if (!simd::any(shared > areas * screen)) [[likely]]
        continue;
      if (simd::any(S::divide(shared, areas - shared) > Batch(threshold))) return true;
    }
    return false;
  }

  int band_count_;
  float lowest_ = infinity;
  float scale_ = 0;
  Band bands_[most_box_bands];
};

/// A unit of work is one class of one image. Scratch holds the kept boxes, and the ranks of those that score enough.
/// These are sorted in batches of a doubling size, as the output is often full long before the last.
struct Suppression {
  using Heads = LayerSet<NonMaxSuppression>;

  AroundAxis scores = {};  ///< Images, classes and boxes.
  int count = 1;
  bool centred = false;
  float iou_threshold = 0;
  float score_threshold = 0;
  bool reads_thresholds = false;

  static constexpr bool takes(const Machine& /*machine*/, const Graph& /*graph*/, NodeId /*id*/) { return true; }
  static constexpr Suppression of(const Machine& /*machine*/, const Graph& graph, NodeId id) {
    const auto layer = graph.as<NonMaxSuppression>(id);
    return {graph.input_shape(id, 1).around(1),
            layer.count,
            layer.centred,
            layer.iou_threshold,
            layer.score_threshold,
            layer.reads_thresholds};
  }

  struct Thresholds {
    float iou;
    float score;
  };
  Thresholds thresholds(const KernelCall& call) const {
    if (reads_thresholds) return {*call.inputs[2].as(), *call.inputs[3].as()};
    return {iou_threshold, score_threshold};
  }

  constexpr int most_kept() const { return std::min(count, scores.inner); }
  constexpr int units() const { return scores.outer * scores.extent; }
  constexpr std::int64_t cycles() const { return std::int64_t{units()} * scores.inner * (4 + most_kept() / 16); }
  constexpr std::size_t kept_bytes() const {
    const int bands = std::min(most_kept() / 128, most_box_bands);
    return 5 * sizeof(float) * round_up(bands > 1 ? scores.inner + 16 * bands : most_kept(), 16);
  }
  constexpr KernelInfo info() const {
    return {.name = "suppression", .scratch_bytes = kept_bytes() + sizeof(std::uint64_t) * scores.inner};
  }

  template <class Arch>
  [[gnu::noinline]] void run_class(const KernelCall& call, int line, std::byte* scratch) const {
    const Thresholds limits = thresholds(call);
    const float* const boxes = call.inputs[0].as() + line / scores.extent * scores.inner * 4;
    const float* const values = call.inputs[1].as() + line * scores.inner;
    auto* next = reinterpret_cast<std::uint64_t*>(scratch + kept_bytes());
    std::uint64_t* last = next;
    for (int i = 0; i < scores.inner; ++i) {
      if (values[i] > limits.score) *last++ = rank_of(key_of_real(std::bit_cast<std::int32_t>(values[i]), false), i);
    }
    auto* const to = call.output.as<std::int64_t>() + line * count;
    const int most = limits.iou >= 0 ? count : 1;  // Any two boxes overlap by more than a negative threshold.
    KeptBoxes<Arch> kept(boxes, centred, {next, last}, most, reinterpret_cast<float*>(scratch));
    int found = 0;
    for (std::int64_t batch = 2 * std::int64_t{most} + 64; next != last && found < most; batch *= 2) {
      std::uint64_t* const sorted = next + std::min<std::int64_t>(batch, last - next);
      for (sort_best(next, sorted, last); next != sorted && found < most; ++next) {
        const auto box = static_cast<std::uint32_t>(*next);
        if (kept.offer({boxes + 4 * box, centred}, limits.iou)) to[found++] = box;
      }
    }
    std::fill(to + found, to + count, -1);
  }

  template <class Arch, class P>
  static void run(P suppression, const std::byte* /*packed*/, const KernelCall& call, int begin, int end,
                  std::byte* scratch) {
    for (int line = begin; line < end; ++line) suppression->template run_class<Arch>(call, line, scratch);
  }
};

}  // namespace ingot::inline INGOT_ABI::detail::cpu
