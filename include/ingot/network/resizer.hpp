// What an instance asks of the part that runs an open plan. A program whose plans are all fixed holds none of its code.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>

#include "ingot/graph/plan.hpp"

namespace ingot::inline INGOT_ABI {

/// What stops a model whose data decide how long it runs and how much memory it takes.
struct RunLimits {
  std::int64_t rounds = 1'000'000;  ///< Of all loops together in one run.
  /// The memory that an instance may add, beyond what was planned, as extents without a bound grow. It is
  /// 4 GiB, or with 32-bit addresses 1 GiB.
  std::size_t growth_bytes = std::size_t{1} << (sizeof(std::size_t) > 4 ? 32 : 30);
};

namespace detail {

class Bindings;
class InstanceMemory;
class StepTable;

/// An instance may move, so its parts are passed on each call.
struct InstanceParts {
  InstanceMemory& memory;
  StepTable& steps;
  Bindings& bindings;
};

class Resizer {
 public:
  virtual ~Resizer() = default;

  /// The instance's own plan, which has the present extents.
  virtual const Plan& plan() const = 0;
  /// Reserves memory for the bounds, and sets the first extents.
  virtual void start(InstanceParts parts) = 0;
  /// Throws `Error`, and changes nothing, if the shape is outside the input's bounds.
  virtual void resize_input(InstanceParts parts, int index, const Shape& shape) = 0;
  /// Call it after an input or output has moved.
  virtual void forget_addresses() = 0;
  /// Works out all that follows from the inputs' extents alone, unless that has been done.
  virtual Status resize(InstanceParts parts) = 0;
  /// As `StepTable::enqueue`. Unless `seconds` is empty, the time of each step is added to it.
  virtual Status enqueue(InstanceParts parts, std::span<double> seconds) = 0;
  /// Why the last of these failed, or an empty string if it was a kernel that did.
  virtual std::string failure() const = 0;
};

}  // namespace detail
}  // namespace ingot::inline INGOT_ABI
