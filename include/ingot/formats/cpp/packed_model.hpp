// The base of a generated `Model` whose weights were packed at build time. It is valid C++17, and needs no library.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "ingot/formats/cpp/port_types.hpp"
#include "ingot/tensor/status.hpp"

namespace ingot {
inline namespace INGOT_ABI {
namespace detail::cpp {

/// One object of constant size that holds the arena, the inputs, the outputs and the states. It starts as all zeros, so
/// a static one takes no work at start-up, and it holds no address of its own, so it may be copied.
///
/// `Inputs` and `Outputs` are arrays of `PortInfo`, and `Offsets` has the place of each in the block of `Bytes`.
/// `Kernels` has the functions that are compiled apart.
template <const auto& Inputs, const auto& Outputs, const auto& Offsets, std::size_t Bytes, class Kernels>
class PackedModel {
  template <int Index>
  using In = PortTypes<Inputs, checked_port<Inputs, Index>()>;
  template <int Index>
  using Out = PortTypes<Outputs, checked_port<Outputs, Index>()>;
  static constexpr int first_output = static_cast<int>(Inputs.size());

 public:
  /// A view of the buffer that runs read an input from.
  template <int Index, class Port = In<Index>, class T = typename Port::Element>
  auto input() {
    return typename Port::template Viewed<T>(static_cast<T*>(buffer(Index)));
  }
  /// A view of the buffer that runs write an output to.
  template <int Index, class Port = Out<Index>, class T = const typename Port::Element>
  auto output() const {
    return typename Port::template Viewed<T>(static_cast<T*>(buffer(first_output + Index)));
  }

#if __cplusplus >= 202002L
  /// The same by name.
  template <Text Key>
  auto input() {
    return input<find_port(Inputs, Key.view())>();
  }
  template <Text Key>
  auto output() const {
    return output<find_port(Outputs, Key.view())>();
  }
#endif

  /// Makes runs read an input from the caller's `count` values, which may be an output's too. A wrong count gives
  /// `invalid_shape`, here and from each run until the input is bound again.
  template <int Index>
  Status bind_input(const typename In<Index>::Element* values, std::size_t count) {
    return bind(Index, values, count == In<Index>::info.size);
  }
  /// The same for an output, whose buffer may overlap inputs but no other output.
  template <int Index>
  Status bind_output(typename Out<Index>::Element* values, std::size_t count) {
    return bind(first_output + Index, values, count == Out<Index>::info.size);
  }

  /// The same for anything with `data()` and `size()`.
  template <int Index, class Buffer>
  Status bind_input(Buffer& buffer) {
    return bind_input<Index>(std::data(buffer), std::size(buffer));
  }
  template <int Index, class Buffer>
  Status bind_output(Buffer& buffer) {
    return bind_output<Index>(std::data(buffer), std::size(buffer));
  }

  /// Computes the outputs from the inputs, on the calling thread.
  Status run() { return run_block(-1); }
  /// Runs on a block of a stream that has only its first `steps` steps filled, as `Network` does.
  Status run(int steps) { return steps == 0 ? Status::ok : run_block(steps < 0 ? 0 : steps); }

  void reset_state() { Kernels::reset_state(block_); }
  void seed(std::uint64_t value) { Kernels::seed(block_, value); }
  static std::size_t state_bytes() { return Kernels::state_bytes(); }
  /// `saved` holds `std::byte`.
  template <class Buffer>
  Status save_state(Buffer&& saved) {
    return Kernels::save_state(block_, std::data(saved), std::size(saved));
  }
  template <class Buffer>
  Status restore_state(const Buffer& saved) {
    return Kernels::restore_state(block_, std::data(saved), std::size(saved));
  }

  static constexpr const char* backend() { return "cpu"; }
  /// As `ARCH` names it.
  static constexpr const char* architecture() { return Kernels::architecture; }
  /// Null if this CPU can run the model. Otherwise such as "avx2, which this CPU lacks".
  static const char* cpu_refusal() { return Kernels::refusal(); }

 private:
  static constexpr std::size_t ports = Inputs.size() + Outputs.size();

  /// -1 stands for a whole block.
  Status run_block(int steps) {
    for (const bool misfit : misfits_) {
      if (misfit) return Status::invalid_shape;
    }
    return Kernels::run(block_, bound_, steps);
  }

  void* buffer(int port) const {
    return bound_[port] != nullptr ? bound_[port] : const_cast<std::byte*>(block_ + Offsets[port]);
  }

  Status bind(int port, const void* values, bool fits) {
    bound_[port] = fits ? const_cast<void*>(values) : nullptr;
    misfits_[port] = !fits;
    return fits ? Status::ok : Status::invalid_shape;
  }

  alignas(64) std::byte block_[Bytes] = {};
  void* bound_[ports] = {};  // For each input and then each output. Null stands for its place in the block.
  bool misfits_[ports] = {};
};

}  // namespace detail::cpp
}  // namespace INGOT_ABI
}  // namespace ingot
