// The caller's buffers as the inputs and outputs of an instance.
#pragma once

#include <algorithm>
#include <cstddef>
#include <ranges>
#include <span>
#include <string>
#include <vector>

#include "ingot/network/instance_memory.hpp"
#include "ingot/network/strided_input.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// A buffer that outlives the call that it is given to.
template <class Range>
concept Lendable = std::ranges::contiguous_range<Range> && std::ranges::borrowed_range<Range>;

template <class Range>
concept Writable = Lendable<Range> && std::ranges::output_range<Range, std::ranges::range_value_t<Range>>;

/// The start of a message about an input or output.
inline std::string describe_port(const Plan& plan, Storage storage, int index) {
  return (Name(name_of(storage)) + " " + index + " is " + to_name(plan.port_info(storage, index))).str();
}

class Bindings {
 public:
  Bindings(const Plan& plan, const InstanceMemory& memory) : plan_(&plan), inputs_(plan.graph.input_count()) {
    for (int i = 0; InputBuffer & input : inputs_) input.own = memory.port(Storage::input, i++);
  }

  /// Points a port of `memory` at the caller's buffer. `stride` may be null.
  void bind(InstanceMemory& memory, Storage storage, int index, std::span<const std::byte> buffer,
            const RowStride* stride) {
    const TensorInfo& info = plan_->port_info(storage, index);
    const auto describe = [&] { return describe_port(*plan_, storage, index); };
    if (stride != nullptr) {
      const auto strided = StridedInput::of(info, buffer, *stride, describe);
      if (strided.stride != strided.row_bytes) return rebind(memory, storage, index, inputs_[index].own, strided);
    } else if (buffer.size() != info.bytes()) {
      fail(describe() + " and needs " + std::to_string(info.size()) + " values, but the buffer has " +
           std::to_string(buffer.size() / size_of(info.type)));
    }
    rebind(memory, storage, index, const_cast<std::byte*>(buffer.data()), {});
  }

  /// Whether a run starts with `copy_inputs`.
  bool copies_inputs() const { return has_strided_input_; }

  [[gnu::noinline]] void copy_inputs() const {
    for (const InputBuffer& input : inputs_) input.strided.join_rows(input.own);
  }

 private:
  struct InputBuffer {
    void* own = nullptr;
    StridedInput strided = {};
  };

  void rebind(InstanceMemory& memory, Storage storage, int index, void* data, const StridedInput& strided) {
    memory.port(storage, index) = data;
    if (storage == Storage::input) inputs_[index].strided = strided;
    has_strided_input_ = std::ranges::any_of(inputs_, [](const InputBuffer& input) { return input.strided.rows > 0; });
  }

  const Plan* plan_;
  std::vector<InputBuffer> inputs_;
  bool has_strided_input_ = false;
};

}  // namespace ingot::inline INGOT_ABI::detail
