// Reference layers that combine the values along axes: reductions, running sums and normalisation.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "ingot/backends/reference/elementwise.hpp"
#include "ingot/backends/reference/values.hpp"
#include "ingot/layers/cumulative_sum.hpp"
#include "ingot/layers/normalise.hpp"
#include "ingot/layers/reduce.hpp"

namespace ingot::inline INGOT_ABI::detail::reference {

/// A tensor's elements in groups, each of which spans the given axes.
class Groups {
 public:
  Groups(const Shape& shape, const Axes& axes)
      : across_(reduced_shape(shape, axes, true)), within_(shape), strides_(strides_of(shape)) {
    for (int axis = 0; axis < shape.rank; ++axis) within_[axis] /= across_[axis];
  }

  std::int64_t count() const { return across_.size(); }
  std::int64_t size() const { return within_.size(); }
  /// The offset of a group's first element, and from there to one of the others.
  std::int64_t start(std::int64_t group) const { return offset_at(group, across_, strides_); }
  std::int64_t member(std::int64_t index) const { return offset_at(index, within_, strides_); }

 private:
  Shape across_;
  Shape within_;
  Shape strides_;
};

/// A value that takes in a tensor's elements one by one: in double for reals, and exactly for the rest.
class Accumulator {
 public:
  Accumulator(const TensorRef& tensor, std::int64_t first)
      : tensor_(tensor),
        is_real_(is_real(tensor.info.type)),
        real_(load_real(tensor, first)),
        integer_(is_real_ ? 0 : load_integer(tensor, first)) {}

  void take(Op op, std::int64_t index) {
    if (is_real_) {
      real_ = formula({op}, real_, load_real(tensor_, index));
    } else {
      integer_ = integer_formula({op}, integer_, load_integer(tensor_, index), tensor_.info.type);
    }
  }

  void store(const OutputRef& output, std::int64_t index, std::int64_t divisor = 1) const {
    if (is_real_) {
      store_real(output, index, real_ / static_cast<double>(divisor));
    } else {
      store_integer(output, index, divide(integer_, divisor, output.info.type, false).quotient);
    }
  }

 private:
  const TensorRef& tensor_;
  bool is_real_;
  double real_;
  std::int64_t integer_;
};

inline void evaluate(const Reduce& reduce, Inputs inputs, const OutputRef& output) {
  constexpr Op ops[] = {Op::add, Op::add, Op::maximum, Op::minimum, Op::multiply};
  const Groups groups(inputs[0].shape(), reduce.axes);
  const std::int64_t size = groups.size();
  for (std::int64_t group = 0; group < groups.count(); ++group) {
    const std::int64_t start = groups.start(group);
    Accumulator total(inputs[0], start);
    for (std::int64_t i = 1; i < size; ++i)
      total.take(ops[static_cast<int>(reduce.reduction)], start + groups.member(i));
    total.store(output, group, reduce.reduction == Reduction::mean ? size : 1);
  }
}

inline void evaluate(const CumulativeSum& sum, Inputs inputs, const OutputRef& output) {
  const Groups lines(output.shape(), {sum.axis});
  const std::int64_t length = lines.size();
  const int shift = sum.exclusive ? 1 : 0;
  for (std::int64_t line = 0; line < lines.count(); ++line) {
    const auto at = [&](std::int64_t i) { return lines.start(line) + lines.member(sum.reverse ? length - 1 - i : i); };
    Accumulator total(inputs[0], at(0));
    if (sum.exclusive) store_real(output, at(0), 0);
    for (std::int64_t i = 0; i + shift < length; ++i) {
      if (i > 0) total.take(Op::add, at(i));
      total.store(output, at(i + shift));
    }
  }
}

inline void evaluate(const Normalise& norm, Inputs inputs, const OutputRef& output) {
  const Groups groups(output.shape(), norm.axes);
  const std::int64_t size = groups.size();
  for (std::int64_t group = 0; group < groups.count(); ++group) {
    const float* in = inputs[0].as() + groups.start(group);
    float* out = output.as() + groups.start(group);
    double mean = 0;
    if (norm.statistic == Statistic::mean_variance) {
      for (std::int64_t i = 0; i < size; ++i) mean += in[groups.member(i)];
      mean /= static_cast<double>(size);
    }
    double squares = 0;
    for (std::int64_t i = 0; i < size; ++i) squares += formula({Op::squared_difference}, in[groups.member(i)], mean);
    const double divisor = norm.statistic == Statistic::l2
                               ? std::max<double>(std::sqrt(squares), norm.epsilon)
                               : std::sqrt(squares / static_cast<double>(size) + norm.epsilon);
    for (std::int64_t i = 0; i < size; ++i) {
      const std::int64_t at = groups.member(i);
      out[at] = static_cast<float>((in[at] - mean) / divisor);
    }
  }
}

}  // namespace ingot::inline INGOT_ABI::detail::reference
