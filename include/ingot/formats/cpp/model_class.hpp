// The base of a generated `Model` class, whose network is compiled apart. Under C++17 it needs no other library.
#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <iterator>
#include <string>
#include <utility>

#include "ingot/formats/cpp/compiled_network.hpp"
#include "ingot/formats/cpp/port_types.hpp"

#if __cplusplus >= 202002L
#include "ingot/tensor/weights.hpp"
#endif

namespace ingot {
inline namespace INGOT_ABI {

namespace detail::cpp {

/// `Inputs` and `Outputs` are arrays of `PortInfo`. The members are those of `Network`.
template <const auto& Inputs, const auto& Outputs>
class ModelClass {
  template <int Index>
  using In = PortTypes<Inputs, checked_port<Inputs, Index>()>;
  template <int Index>
  using Out = PortTypes<Outputs, checked_port<Outputs, Index>()>;
  static constexpr int first_output = static_cast<int>(Inputs.size());

 public:
  /// A view of the buffer that runs read an input from. Where extents vary, it has the present ones as `shape()`.
  template <int Index, class Port = In<Index>>
  auto input() {
    return view<Port, typename Port::Element>(Index);
  }
  /// A view of the buffer that runs write an output to.
  template <int Index, class Port = Out<Index>>
  auto output() const {
    return view<Port, const typename Port::Element>(first_output + Index);
  }

  /// Sets the extents that an input has from the next run on. Throws `Error` if they are outside its bounds.
  template <int Index>
  void resize_input(std::initializer_list<int> extents) {
    resize_input<Index, std::initializer_list<int>>(extents);
  }
  /// The same for a `Shape`, or an array or vector of `int`.
  template <int Index, class Extents>
  void resize_input(const Extents& extents) {
    const auto rank = static_cast<std::size_t>(std::end(extents) - std::begin(extents));
    const int* first = rank > 0 ? &*std::begin(extents) : nullptr;
    require_no(chosen_.network->resize_input(checked_port<Inputs, Index>(), first, rank));
  }
  /// Works out the outputs' extents ahead of a run. Throws `Error` if those of the inputs do not fit each other.
  void resize() { require_no(chosen_.network->resize()); }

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
  template <Text Key>
  void resize_input(const Shape& shape) {
    resize_input<find_port(Inputs, Key.view())>(shape);
  }
#endif

  /// Makes runs read an input from the caller's `count` values, which may be an output's too.
  template <int Index>
  void bind_input(const typename In<Index>::Element* values, std::size_t count) {
    bind(Index, values, count, nullptr);
  }
  /// The same for a buffer whose rows lie apart. Each run then starts by copying them.
  template <int Index>
  void bind_input(const typename In<Index>::Element* values, std::size_t count, RowStride stride) {
    bind(Index, values, count, &stride);
  }
  /// Makes runs write an output to the caller's buffer, which may overlap inputs but no other output.
  template <int Index>
  void bind_output(typename Out<Index>::Element* values, std::size_t count) {
    bind(first_output + Index, values, count, nullptr);
  }

  /// The same for anything with `data()` and `size()`.
  template <int Index, class Buffer>
  void bind_input(Buffer& buffer) {
    bind_input<Index>(std::data(buffer), std::size(buffer));
  }
  template <int Index, class Buffer>
  void bind_input(Buffer& buffer, RowStride stride) {
    bind_input<Index>(std::data(buffer), std::size(buffer), stride);
  }
  template <int Index, class Buffer>
  void bind_output(Buffer& buffer) {
    bind_output<Index>(std::data(buffer), std::size(buffer));
  }

  /// Computes the outputs from the inputs. On the CPU it neither allocates nor throws.
  Status run() { return chosen_.network->run(); }
  /// Runs on the first steps of a block of a stream.
  Status run(int steps) { return chosen_.network->run(steps); }
  /// Why the last run that failed did.
  std::string last_error() const { return chosen_.network->last_error(); }

  void reset_state() { chosen_.network->reset_state(); }
  void seed(std::uint64_t value) { chosen_.network->seed(value); }
  std::size_t state_bytes() const { return chosen_.network->state_bytes(); }
  /// `saved` holds `std::byte`.
  template <class Bytes>
  Status save_state(Bytes&& saved) {
    return chosen_.network->save_state(std::data(saved), std::size(saved));
  }
  template <class Bytes>
  Status restore_state(const Bytes& saved) {
    return chosen_.network->restore_state(std::data(saved), std::size(saved));
  }

  /// The back end and the instruction set that were chosen, as `BACKENDS` and `ARCH` name them.
  const char* backend() const { return chosen_.entry_points->backend; }
  const char* architecture() const { return chosen_.entry_points->architecture; }
  /// Where it runs, and why on no back end that was preferred, as a line for a log.
  const std::string& reason() const { return chosen_.reason; }

 protected:
  explicit ModelClass(ChosenNetwork&& chosen) : chosen_(std::move(chosen)) {}

 private:
  static void require_no(const std::string& error) {
    if (!error.empty()) fail(error);
  }

  template <class Port, class T>
  typename Port::template Viewed<T> view(int port) const {
    T* const data = static_cast<T*>(chosen_.network->buffer(port));
    if constexpr (Port::info.is_open()) {
      require_no(chosen_.network->view_refusal(port));
      int extents[std::size(Port::info.extents)] = {};
      chosen_.network->shape(port, extents);
      return {data, Port::shape_of(extents)};
    } else {
      return typename Port::template Viewed<T>(data);
    }
  }

  void bind(int port, const void* values, std::size_t count, const RowStride* stride) {
    require_no(chosen_.network->bind(port, values, count, stride));
  }

  ChosenNetwork chosen_;
};

}  // namespace detail::cpp
}  // namespace INGOT_ABI
}  // namespace ingot
