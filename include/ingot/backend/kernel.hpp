// A node made ready to run on the host.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include "ingot/backend/constants.hpp"
#include "ingot/backend/executor.hpp"
#include "ingot/backend/float_model.hpp"
#include "ingot/graph/graph.hpp"
#include "ingot/graph/kernel_info.hpp"
#include "ingot/tensor/error.hpp"
#include "ingot/tensor/tensor_data.hpp"
#include "ingot/tensor/tensor_ref.hpp"

namespace ingot::inline INGOT_ABI {

/// The arguments of one kernel in one instance of a network.
struct KernelCall {
  const void* state = nullptr;
  Inputs inputs = {};
  OutputRef output = {};
  ExecutorRef executor = {};
  std::byte* first_scratch = nullptr;
  std::byte* other_scratch = nullptr;
  std::size_t scratch_stride = 0;

  /// A worker's own scratch memory, aligned to `alignment`.
  std::byte* scratch(int worker) const {
    return worker == 0 ? first_scratch : other_scratch + static_cast<std::size_t>(worker - 1) * scratch_stride;
  }
};

namespace detail {

/// Does a kernel's units from `begin` up to `end` with a worker's scratch.
using RangeFunction = void (*)(const KernelCall& call, int begin, int end, std::byte* scratch);

struct ElementRange {
  std::int64_t begin = 0;
  std::int64_t end = 0;
};

/// What some units read of input 0, and what they write. An overwritable input is read where the output is written, and
/// any other as a whole.
struct Footprint {
  ElementRange input = {};
  ElementRange output = {};
};

/// Units of a kernel that one thread does in one go.
struct KernelPart {
  RangeFunction run = nullptr;
  int begin = 0;
  int end = 0;
  int task = 0;
  bool is_loose = false;  ///< Another task may take it over.
  Footprint footprint = {};
};

}  // namespace detail

/// What one instance keeps for one step whose extents vary. It only grows.
class StepMemory {
 public:
  /// Aligned to `alignment`. What it held before is lost.
  std::byte* room(std::size_t bytes) {
    if (bytes > capacity_) buffer_ = detail::Buffer(capacity_ = bytes);
    return buffer_.data();
  }

 private:
  detail::Buffer buffer_;
  std::size_t capacity_ = 0;
};

/// A kernel for the present extents of a node. With a null `run`, the reference back end takes these extents.
struct ResizedKernel {
  Status (*run)(const KernelCall& call) = nullptr;
  const void* state = nullptr;
  KernelInfo info = {};
};

/// A function and its immutable state, which all instances of a network share.
struct Kernel {
  Status (*run)(const KernelCall& call) = nullptr;
  std::shared_ptr<const void> state = {};
  unsigned packed_inputs = 0;  ///< Bit `i`: constant input `i` is in the state, so `run` is not given its data.
  /// For a node that varies: gives the kernel for the extents in `graph`, of which none is 0, on the same packed
  /// weights.
  ResizedKernel (*resize)(const Kernel& typical, const Graph& graph, NodeId id, StepMemory& memory) = nullptr;
  std::size_t state_bytes = 0;  ///< Unless 0, the state is so many plain bytes, and a copy of them serves as well.
  /// Unless null, it may give the parts that make up a `run` on several threads. Neighbouring steps then overlap.
  List<detail::KernelPart> (*cut)(const KernelCall& call) = nullptr;
};

namespace detail {

constexpr bool has_bit(unsigned mask, int bit) { return bit < 32 && (mask >> bit & 1U) != 0; }

}  // namespace detail
}  // namespace ingot::inline INGOT_ABI
