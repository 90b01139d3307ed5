// The launch that joins the results of groups which have shared out a head's keys.
#pragma once

#include "ingot/backends/opencl/kernels/attention_splits.hpp"
#include "ingot/backends/opencl/lowering/specialisation.hpp"

namespace ingot::inline INGOT_ABI::detail::opencl {

/// In the terms of kernels/attention_splits.hpp.
struct KeySplits {
  Amount count = 1;
  Amount rows = 1;
  int value_size = 1;
  bool is_in_base_two = true;  // The scores are exponents of two, and not of e.
  bool zeroes_nan = false;
  Amount first_float = 0;  // Of the scratch memory.

  bool may_split() const { return count.most() > 1; }
  Argument partial() const { return Argument::scratch(ElementType::f32, first_float); }
  Amount scratch_floats() const { return first_float + is_below(1, count) * count * rows * (value_size + 2); }

  void define(Specialisation& kernel) const {
    kernel.define("SPLITS", count).define("MAY_SPLIT", may_split()).define("VALUE_SIZE", value_size);
    kernel.define("ZEROES_NAN", zeroes_nan);
  }

  /// It runs where `runs` is 1.
  Launch join_launch(const Chain& chain, int items, const Amount& runs) const {
    Specialisation kernel(items, 1, value_size, {chain.result, partial()});
    define(kernel);
    kernel.define("ROWS", rows).define("TO_BASE_TWO", is_in_base_two ? "1.0f" : "M_LOG2E_F");
    return kernel.epilogue(chain, value_size)
        .phase("join_splits", {attention_splits_source, join_splits_source}, quotient_up(rows * value_size, items),
               small_groups, runs);
  }
};

}  // namespace ingot::inline INGOT_ABI::detail::opencl
