// What a network that is compiled apart shows to the rest of the program, and the choice among several. Valid C++17.
#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "ingot/backend/executor.hpp"
#include "ingot/tensor/result.hpp"
#include "ingot/tensor/row_stride.hpp"

namespace ingot {

class Weights;

// Not public. It stands outside INGOT_ABI, as objects for different instruction sets must agree on it.
namespace compiled {

/// `Network` without its types. Ports count through the inputs and then the outputs.
class CompiledNetwork {
 public:
  virtual ~CompiledNetwork() = default;

  virtual void* buffer(int port) const = 0;
  /// `stride` may be null. Returns what is wrong, or an empty string.
  virtual std::string bind(int port, const void* values, std::size_t count, const RowStride* stride) = 0;
  /// Writes the present extents.
  virtual void shape(int port, int* extents) const = 0;
  /// These three return what is wrong, or an empty string. The first tells if the buffer is too small for the extents.
  virtual std::string view_refusal(int port) const = 0;
  virtual std::string resize_input(int index, const int* extents, std::size_t rank) = 0;
  virtual std::string resize() = 0;
  virtual Status run() = 0;
  virtual Status run(int steps) = 0;
  virtual std::string last_error() const = 0;
  virtual void reset_state() = 0;
  virtual void seed(std::uint64_t value) = 0;
  virtual std::size_t state_bytes() const = 0;
  virtual Status save_state(std::byte* saved, std::size_t bytes) = 0;
  virtual Status restore_state(const std::byte* saved, std::size_t bytes) = 0;
};

/// The one symbol of the object file for one back end and instruction set.
struct EntryPoints {
  const char* backend = "";
  const char* architecture = "";
  /// As `detail::cpu_refusal`. Nothing else in the object may be called unless this gives null.
  const char* (*refusal)() = nullptr;
  /// Gives null on failure, and throws nothing. `remark` gets the cause, or what there is to say of the device.
  CompiledNetwork* (*create)(const Weights& weights, ExecutorRef executor, std::string& remark) = nullptr;
};

}  // namespace compiled

inline namespace INGOT_ABI {
namespace detail::cpp {

using compiled::CompiledNetwork;
using compiled::EntryPoints;

struct ChosenNetwork {
  std::unique_ptr<CompiledNetwork> network;
  const EntryPoints* entry_points = nullptr;
  std::string reason;
};

/// The first candidate that this machine can run.
inline Result<ChosenNetwork> choose_network(const std::string& model,
                                            std::initializer_list<const EntryPoints*> candidates,
                                            const Weights& weights, ExecutorRef executor) {
  std::string passed_over;
  std::string error;
  for (const EntryPoints* candidate : candidates) {
    if (const char* refusal = candidate->refusal()) {
      error = "the model " + model + " was compiled for " + refusal;
      continue;
    }
    std::string remark;
    std::unique_ptr<CompiledNetwork> network(candidate->create(weights, executor, remark));
    if (network) return ChosenNetwork{std::move(network), candidate, passed_over + remark};
    error = remark;
    if (candidate->backend == std::string_view("cpu")) break;
    passed_over.append("not on ").append(candidate->backend).append(": ").append(remark).append("; ");
  }
  return Error(error);
}

}  // namespace detail::cpp
}  // namespace INGOT_ABI
}  // namespace ingot
