// Gathers and scatters of any element type.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>

#include "ingot/backends/cpu/epilogue/stored_rows.hpp"
#include "ingot/backends/cpu/kernels/indexing/indexed_slices.hpp"
#include "ingot/backends/cpu/runtime/kernel_concept.hpp"
#include "ingot/backends/cpu/runtime/problem.hpp"

namespace ingot::inline INGOT_ABI::detail::cpu {

/// What gathers and scatters share.
struct SliceCopies {
  IndexedSlices slices = {};
  int element_bytes = 1;

  /// A copy of one of these sizes is one instruction. 0 stands for any other, which is a call.
  INGOT_HIDDEN static constexpr std::array<int, 5> sizes{0, 1, 4, 8, 16};

  constexpr std::size_t slice_bytes() const { return std::size_t{1} * slices.length * element_bytes; }
  static constexpr int size_among_those(const SliceCopies& copies) {
    const std::size_t bytes = copies.slice_bytes();
    return bytes == 1 || bytes == 4 || bytes == 8 || bytes == 16 ? static_cast<int>(bytes) : 0;
  }

  constexpr std::int64_t cycles() const { return slices.count() * static_cast<std::int64_t>(3 + slice_bytes() / 16); }

  template <class Arch>
  Status lead(const KernelCall& call) const {
    return ok_if(are_in_range(call.inputs[1], slices.extents));
  }

  template <class Arch, int Size, bool Scatters>
  static void copy(const SliceCopies& copies, const KernelCall& call, int begin, int end) {
    const std::size_t bytes = Size > 0 ? Size : copies.slice_bytes();
    const std::size_t width = copies.element_bytes;
    const std::byte* const from = call.inputs[Scatters ? 2 : 0].as<std::byte>();
    std::byte* const to = call.output.as<std::byte>();
    const auto move = [=](std::size_t slice, std::size_t offset) {
      std::memcpy(to + (Scatters ? offset * width : slice * bytes), from + (Scatters ? slice * bytes : offset * width),
                  bytes);
    };
    copies.slices.for_each<Size != 0 && !Scatters>(call.inputs[1], begin, end, move);
  }

  template <class Arch, bool Scatters, class P>
  static void copy_slices(P problem, const KernelCall& call, int begin, int end) {
    select_kernel<size_among_those, sizes>(problem, []<int Size>() { return &copy<Arch, Size, Scatters>; })(
        *problem, call, begin, end);
  }
};

/// A unit of work is one slice.
struct GatherSlices : SliceCopies {
  using Heads = LayerSet<Gather, GatherElements, GatherNd>;

  Epilogue epilogue = {};

  static constexpr bool takes(const Machine& /*machine*/, const Graph& graph, NodeId id) {
    return is_index_type(graph[graph.input(id, 1)].info.type);
  }
  static constexpr const char* refusal(const Graph& /*graph*/, NodeId /*id*/) {
    return "the indices must be i32 or i64";
  }
  /// Whether its slices are an epilogue's rows, as those of an embedding or of a sampled image are.
  static constexpr bool takes_epilogue(const Graph& graph, NodeId id) {
    const Shape& data = graph.input_shape(id, 0);
    return is_f32(graph, id) && data.axis(graph.as<Gather>(id).axis) == data.rank - 2 && !data.at(-1).is_open() &&
           data[-1] >= 8;
  }
  static constexpr GatherSlices of(const Machine& /*machine*/, const Graph& graph, NodeId id) {
    return {{IndexedSlices::of(graph, id), static_cast<int>(size_of(graph[id].info.type))},
            graph[id].epilogue.count > 0 ? epilogue_of(graph, id) : Epilogue{}};
  }

  constexpr int units() const { return slices.count(); }
  constexpr int block_rows() const { return std::min(units(), divide_up(2048, slices.length)); }
  constexpr KernelInfo info() const {
    return {.name = "gather",
            .scratch_bytes = epilogue.count > 0 ? block_rows() * slice_bytes() : 0,
            .overwritable = operand_mask(epilogue)};
  }

  template <class Arch, class P>
  static void run(P gather, const std::byte* /*packed*/, const KernelCall& call, int begin, int end,
                  std::byte* scratch) {
    if (gather->epilogue.count == 0) return copy_slices<Arch, false>(gather, call, begin, end);
    const Target target = target_of(gather->epilogue, call);
    const int length = gather->slices.length;
    auto* const rows = reinterpret_cast<float*>(scratch);
    for (int first = begin; first < end; first += gather->block_rows()) {
      const int count = std::min(gather->block_rows(), end - first);
      gather->slices.for_each(
          call.inputs[1], first, first + count, [=, data = call.inputs[0].as()](std::size_t slice, std::size_t offset) {
            copy_rows<Arch>(data + offset, 0, rows + (slice - first) * length, 0, {.rows = 1, .columns = length});
          });
      store_with_epilogue<Arch>(part<&GatherSlices::epilogue>(gather), target, {first, 0, count, length}, rows, length);
    }
  }
};

/// It is one unit of work, as updates apply in order. Where it may write over the data, it touches only what changes.
struct ScatterSlices : SliceCopies {
  using Heads = LayerSet<ScatterElements, ScatterNd>;

  Combine combine = Combine::replace;

  static constexpr Combine combine_of(const Graph& graph, NodeId id) {
    return graph.is<ScatterNd>(id) ? graph.as<ScatterNd>(id).combine : graph.as<ScatterElements>(id).combine;
  }
  static constexpr bool takes(const Machine& /*machine*/, const Graph& graph, NodeId id) {
    return is_index_type(graph[graph.input(id, 1)].info.type) &&
           (combine_of(graph, id) == Combine::replace || is_f32(graph, id));
  }
  static constexpr const char* refusal(const Graph& /*graph*/, NodeId /*id*/) {
    return "the indices must be i32 or i64, and it combines only f32";
  }
  static constexpr ScatterSlices of(const Machine& /*machine*/, const Graph& graph, NodeId id) {
    return {{IndexedSlices::of(graph, id), static_cast<int>(size_of(graph[id].info.type))}, combine_of(graph, id)};
  }

  static constexpr int units() { return 1; }
  static constexpr KernelInfo info() { return {.name = "scatter", .overwritable = 1}; }

  template <class Arch>
  [[gnu::noinline]] void combine_slices(const KernelCall& call) const {
    using S = Simd<Arch>;
    if (slices.length == 1 && combine == Combine::add) {
      return slices.for_each(call.inputs[1], 0, slices.count(),
                             [from = call.inputs[2].as(), to = call.output.as()](
                                 std::size_t slice, std::size_t offset) { to[offset] += from[slice]; });
    }
    slices.for_each(call.inputs[1], 0, slices.count(), [&](std::size_t slice, std::size_t offset) {
      const float* from = call.inputs[2].as() + slice * slices.length;
      float* to = call.output.as() + offset;
      S::for_each_vector(slices.length, [&](int at, int count) {
        const auto old = S::load(to + at, count);
        const auto update = S::load(from + at, count);
        S::store(to + at,
                 combine == Combine::add        ? old + update
                 : combine == Combine::multiply ? old * update
                 : combine == Combine::min      ? S::minimum(old, update)
                                                : S::maximum(old, update),
                 count);
      });
    });
  }

  template <class Arch, class P>
  static void run(P scatter, const std::byte* /*packed*/, const KernelCall& call, int begin, int end,
                  std::byte* /*scratch*/) {
    if (begin == end) return;
    const TensorRef& data = call.inputs[0];
    if (call.output.data != data.data) std::memcpy(call.output.data, data.data, data.info.bytes());
    if (scatter->combine != Combine::replace) return scatter->template combine_slices<Arch>(call);
    copy_slices<Arch, true>(scatter, call, 0, scatter->slices.count());
  }
};

}  // namespace ingot::inline INGOT_ABI::detail::cpu
