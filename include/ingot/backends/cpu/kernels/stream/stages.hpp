// Takes a span of steps through a list of stages, whose values are rows of scratch.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <utility>

#include "ingot/backend/kernel.hpp"
#include "ingot/backends/cpu/kernels/stream/row_loops.hpp"
#include "ingot/backends/cpu/kernels/stream/time_product.hpp"
#include "ingot/backends/cpu/runtime/problem.hpp"

namespace ingot::inline INGOT_ABI::detail::cpu {

struct ChainStage : StreamStage {
  Elementwise operation = {};
  TimeProductShape product = {};

  /// One number for each kind of stage, and from `map` on for each operation.
  constexpr int code() const { return static_cast<int>(kind) + static_cast<int>(operation.op); }
};

/// Some steps of one member of the batch.
template <class Arch>
struct ChainSpan {
  const KernelCall& call;
  float* scratch = nullptr;
  float* rings = nullptr;
  const float* weights = nullptr;
  int longest = 0;  ///< The steps of a whole span.
  int member = 0;
  std::uint64_t count = 0;  ///< The steps of the stream before this span.
  int first = 0;            ///< Those of the block before it.
  int steps = 0;
  int unfilled = 0;  ///< The steps that remain of a short block, if this span is its last.
  std::ptrdiff_t pitch = 0;

  template <int Code, class P>
  [[gnu::always_inline]] static void run(P stage, const ChainSpan& span) {
    using Loops = RowLoops<Arch>;
    constexpr int first_map = static_cast<int>(StageKind::map);
    constexpr auto kind = static_cast<StageKind>(std::min(Code, first_map));
    constexpr auto op = static_cast<Op>(std::max(Code - first_map, 0));
    const std::ptrdiff_t pitch = span.pitch;
    [[maybe_unused]] const float* const from = span.scratch + stage->from * pitch;
    [[maybe_unused]] const float* const other = span.scratch + stage->other * pitch;
    [[maybe_unused]] float* const to = span.scratch + stage->to * pitch;
    if constexpr (kind == StageKind::read) {
      Loops::read(span.in(span.input(stage->input), stage->strides), stage->strides, to, stage->rows, span.steps,
                  pitch);
    } else if constexpr (kind == StageKind::write) {
      float* const result = span.in(span.call.output.as() + stage->offset, stage->strides);
      Loops::write(from, result, stage->strides, stage->rows, span.steps, pitch);
      if (span.unfilled > 0)
        Loops::clear(result + span.steps * stage->strides.step, stage->strides, stage->rows, span.unfilled);
    } else if constexpr (kind == StageKind::remember) {
      span.remember(part<&ChainStage::rows>(stage), *stage, span.position(stage->capacity));
    } else if constexpr (kind == StageKind::convolve) {
      span.convolve(part<&ChainStage::product>(stage), *stage,
                    stage->capacity > 0 ? span.position(stage->capacity) : 0);
    } else if constexpr (kind == StageKind::repeat) {
      Loops::copy(from, 0, to, pitch, stage->rows, pitch);
    } else if constexpr (kind == StageKind::gate || op == Op::tanh) {
      constexpr bool is_gate = kind == StageKind::gate;
      float* const total = span.scratch + stage->total * pitch;
      if (stage->adds) return Loops::template saturate<is_gate, true>(from, other, to, total, stage->rows, pitch);
      Loops::template saturate<is_gate, false>(from, other, to, total, stage->rows, pitch);
    } else if constexpr (kind == StageKind::map && is_stage_operation(op)) {
      Loops::template map<op>(from, other, to, stage->rows, pitch, stage->operation);
    }
  }

 private:
  const float* input(int index) const { return call.inputs[index].as(); }

  template <class T>
  T* in(T* tensor, const SequenceStrides& strides) const {
    return tensor + member * strides.batch + first * strides.step;
  }

  float* ring(const StreamStage& stage) const { return rings + stage.offset + member * stage.strides.batch; }
  int position(int capacity) const { return static_cast<int>(count % static_cast<unsigned>(capacity)); }

  /// Steps near the start of a ring are mirrored after its end, and those that run over the end belong at its start.
  template <class P>
  [[gnu::noinline]] void remember(P rows, const StreamStage& stage, int at) const {
    const float* const from = scratch + stage.from * pitch;
    float* const to = ring(stage) + at;
    const std::ptrdiff_t ring_pitch = stage.strides.channel;
    const int mirror = at < longest ? stage.capacity : at + pitch > stage.capacity ? -stage.capacity : 0;
    RowLoops<Arch>::copy(from, pitch, to, ring_pitch, *rows, pitch);
    if (mirror != 0) RowLoops<Arch>::copy(from, pitch, to + mirror, ring_pitch, *rows, pitch);
  }

  /// The addresses are worked out here, in registers. GCC would pass them in vectors, which wait their turn behind the
  /// arithmetic of the stage before.
  template <class P>
  [[gnu::noinline]] void convolve(P shape, const StreamStage& stage, int at) const {
    const bool has_ring = shape->kernel > 1;
    const int oldest = at - (shape->kernel - 1) * stage.dilation;
    TimeProduct<Arch, P>::run(shape, {.filter = weights + stage.filter,
                                      .bias = weights + stage.bias,
                                      .from = has_ring ? ring(stage) : scratch + stage.from * pitch,
                                      .addend = scratch + stage.other * pitch,
                                      .to = scratch + stage.to * pitch,
                                      .from_pitch = has_ring ? stage.strides.channel : pitch,
                                      .pitch = pitch,
                                      .position = !has_ring    ? 0
                                                  : oldest < 0 ? oldest + stage.capacity
                                                               : oldest,
                                      .dilation = stage.dilation,
                                      .capacity = stage.capacity});
  }
};

/// Runs the first `count` of a problem's `stages`. Fixed ones are direct calls with constant arguments, and others go
/// through a table.
template <class Arch, class P>
INGOT_HIDDEN void run_stages([[maybe_unused]] P chain, const ChainSpan<Arch>& span) {
  if constexpr (P::is_fixed) {
    [&]<int... I>(std::integer_sequence<int, I...>) {
      (ChainSpan<Arch>::template run<P::value.stages[I].code()>(Fixed<P::value.stages[I]>{}, span), ...);
    }(std::make_integer_sequence<int, P::value.count>{});
  } else {
    static constexpr auto by_code = []<int... Code>(std::integer_sequence<int, Code...>) {
      return std::array{&ChainSpan<Arch>::template run<Code, Dynamic<ChainStage>>...};
    }(std::make_integer_sequence<int, static_cast<int>(StageKind::map) + op_count>{});
    for (int i = 0; i < chain->count; ++i) by_code[chain->stages[i].code()]({&chain->stages[i]}, span);
  }
}

}  // namespace ingot::inline INGOT_ABI::detail::cpu
