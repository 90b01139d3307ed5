// Normalisation by statistics of the input itself.
#pragma once

#include "ingot/layers/axes.hpp"
#include "ingot/layers/descriptor.hpp"

namespace ingot::inline INGOT_ABI {

/// What `Normalise` divides by.
enum class Statistic {
  mean_variance,  ///< (x - mean) / sqrt(variance + epsilon), with the biased variance
  rms,            ///< x / sqrt(mean(x * x) + epsilon)
  l2,             ///< x / max(sqrt(sum(x * x)), epsilon)
};

/// Input: f32 or f64. The statistics are taken over `axes`. Any scale and shift follow as layers of their own.
struct Normalise {
  Statistic statistic = Statistic::mean_variance;
  Axes axes = {-1};
  float epsilon = 1e-5F;

  constexpr const char* kind() const { return "normalise"; }
  constexpr int arity() const { return 1; }
  constexpr Inferred infer(InputInfos inputs) const {
    if (const char* error = detail::check_axes(axes, inputs[0].shape)) return error;
    if (!(epsilon >= 0)) return "epsilon cannot be negative";
    return inputs[0];
  }
  constexpr std::int64_t flops(InputInfos /*inputs*/, const Shape& output) const { return 5 * output.size(); }
  static constexpr void list_fields(auto& fields) {
    fields.add("statistic", &Normalise::statistic).add("axes", &Normalise::axes).add("epsilon", &Normalise::epsilon);
  }
  constexpr bool operator==(const Normalise&) const = default;
};

}  // namespace ingot::inline INGOT_ABI
