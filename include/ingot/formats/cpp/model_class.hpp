// The base of a generated `Model` class, whose network is compiled apart, once for each instruction set.
#pragma once

#include <array>
#include <cstddef>
#include <memory>
#include <string>
#include <string_view>

#include "ingot/formats/cpp/stored_weights.hpp"
#include "ingot/tensor/error.hpp"
#include "ingot/tensor/name.hpp"
#include "ingot/tensor/view.hpp"
#include "ingot/tensor/weights.hpp"

namespace ingot::detail::cpp {

/// All that the object file for one instruction set shows of itself. No exception leaves it, as its types are its own.
struct EntryPoints {
  const char* architecture = "";
  /// Gives null and a message on failure. Fills `ports` with the addresses of the inputs and then the outputs.
  void* (*create)(const Weights& weights, void** ports, std::string& error) = nullptr;
  Status (*run)(void* network) = nullptr;
  void (*destroy)(void* network) = nullptr;
};

/// `Inputs` and `Outputs` are arrays of `NamedInfo`.
template <const auto& Inputs, const auto& Outputs>
class ModelClass {
 public:
  /// A view of the buffer that runs read an input from, by its index or its name.
  template <int Index>
  auto input() {
    return view<Inputs, Index>(0);
  }
  template <Text Key>
  auto input() {
    return input<find(Inputs, Key.view())>();
  }

  /// A view of the buffer that runs write an output to, by its index or its name.
  template <int Index>
  auto output() const {
    const auto writable = view<Outputs, Index>(Inputs.size());
    return View<const ValueType<Outputs[Index].info.type>, Outputs[Index].info.shape>(writable.data());
  }
  template <Text Key>
  auto output() const {
    return output<find(Outputs, Key.view())>();
  }

  /// Computes the outputs from the inputs. It neither allocates nor throws.
  Status run() { return entry_points_->run(network_.get()); }

  /// The instruction set that was chosen, as `ARCH` names it.
  const char* architecture() const { return entry_points_->architecture; }

 protected:
  ModelClass(const EntryPoints& entry_points, const Weights& weights)
      : entry_points_(&entry_points), network_(nullptr, entry_points.destroy) {
    std::string error;
    network_.reset(entry_points.create(weights, ports_.data(), error));
    if (!network_) fail(error);
  }

 private:
  static constexpr int find(const auto& ports, std::string_view name) {
    for (std::size_t i = 0; i < ports.size(); ++i) {
      if (ports[i].name == name) return static_cast<int>(i);
    }
    return -1;
  }

  template <const auto& Ports, int Index>
  auto view(std::size_t first) const {
    static_assert(Index >= 0 && Index < std::ssize(Ports), "the model has no input or output with this index or name");
    using T = ValueType<Ports[Index].info.type>;
    return View<T, Ports[Index].info.shape>(static_cast<T*>(ports_[first + Index]));
  }

  const EntryPoints* entry_points_;
  std::unique_ptr<void, void (*)(void*)> network_;
  std::array<void*, Inputs.size() + Outputs.size()> ports_ = {};
};

}  // namespace ingot::detail::cpp
