// Bounds on the values of a tensor, which show where TOSA's 32-bit integers could overflow.
#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <span>

#include "ingot/backends/reference/values.hpp"
#include "ingot/layers/layer.hpp"
#include "ingot/tensor/tensor_data.hpp"

namespace ingot::inline INGOT_ABI::detail::tosa {

/// Any NaN among reals is left out.
struct Range {
  double low = -std::numeric_limits<double>::infinity();
  double high = std::numeric_limits<double>::infinity();

  /// All that a file's tensor of the type can hold. It has i32 for i64.
  static Range of(ElementType type) {
    if (is_real(type)) return {};
    if (type == ElementType::boolean) return {0, 1};
    const ElementType held = type == ElementType::i64 ? ElementType::i32 : type;
    return {static_cast<double>(reference::saturate(-0x1p32, held)),
            static_cast<double>(reference::saturate(0x1p32, held))};
  }

  static Range of(const TensorData& values) {
    Range range{Range{}.high, Range{}.low};
    const TensorRef elements = values.ref();
    for (std::int64_t i = 0, size = values.shape().size(); i < size; ++i) {
      const double value = reference::load_real(elements, i);
      range = {std::fmin(range.low, value), std::fmax(range.high, value)};
    }
    return range.low <= range.high ? range : Range{};
  }

  double reach() const { return std::max(-low, high); }
  bool holds(double value) const { return low <= value && value <= high; }
  bool fits(ElementType type) const { return of(type).holds(low) && of(type).holds(high); }
  Range with(const Range& other) const { return {std::min(low, other.low), std::max(high, other.high)}; }
  Range within(double least, double greatest) const {
    return {std::min(std::max(low, least), greatest), std::min(std::max(high, least), greatest)};
  }

  Range operator-() const { return {-high, -low}; }
  Range operator+(const Range& y) const { return finite() && y.finite() ? Range{low + y.low, high + y.high} : Range{}; }
  Range operator*(const Range& y) const {
    if (!finite() || !y.finite()) return {};
    const auto [least, greatest] = std::minmax({low * y.low, low * y.high, high * y.low, high * y.high});
    return {least, greatest};
  }

 private:
  bool finite() const { return std::isfinite(low) && std::isfinite(high); }
};

inline Range quotient_range(const Range& x, const Range& y) {
  const Range same = x.with({0, 0});
  return y.low < 0 ? same.with(-same) : same;
}

inline Range elementwise_range(const Elementwise& layer, const Range& x, const Range& y, bool is_whole) {
  switch (layer.op) {
    case Op::relu: return x.within(0, Range{}.high);
    case Op::clamp: return x.within(std::floor(layer.alpha), std::ceil(layer.beta));
    case Op::abs: return {0, x.reach()};
    case Op::negate: return -x;
    case Op::floor:
    case Op::ceil:
    case Op::round: return {std::floor(x.low), std::ceil(x.high)};
    case Op::sign:
    case Op::sigmoid:
    case Op::tanh: return {-1, 1};
    case Op::add: return x + y;
    case Op::subtract: return x + -y;
    case Op::multiply: return x * y;
    case Op::minimum: return {std::min(x.low, y.low), std::min(x.high, y.high)};
    case Op::maximum: return {std::max(x.low, y.low), std::max(x.high, y.high)};
    case Op::prelu: return x.with(x * y);
    case Op::squared_difference: return (x + -y) * (x + -y);
    case Op::divide:
    case Op::floor_divide: return is_whole ? quotient_range(x, y) : Range{};
    case Op::modulo: return y.with({0, 0});
    case Op::remainder: return x.within(-y.reach(), y.reach()).with({0, 0});
    default: return {};
  }
}

inline Range bitwise_range(BitOp op, const Range& x, const Range& y, ElementType type) {
  if (op == BitOp::shift_left) return x * Range{0, std::exp2(std::clamp(y.high, 0.0, 64.0))};
  if (op == BitOp::shift_right) return x.with({x.low < 0 ? -1.0 : 0, 0});
  if (op == BitOp::bit_and && std::max(x.low, y.low) >= 0) return {0, x.low >= 0 ? x.high : y.high};
  return Range::of(type);
}

/// The range of a layer's exact results, before any wrap round the output's type.
inline Range exact_range(const Layer& layer, std::span<const Range> inputs, InputInfos infos,
                         const TensorInfo& output) {
  const Range x = inputs.front();
  const auto is_any = [&]<class... Kinds>(Kinds... /*kinds*/) { return (layer.is<Kinds>() || ...); };
  if (is_any(Copy{}, Reshape{}, Transpose{}, Broadcast{}, Slice{}, Gather{}, GatherElements{}, GatherNd{})) return x;
  if (is_any(Select{})) return inputs[1].with(inputs[2]);
  if (is_any(Concat{})) {
    Range all = x;
    for (const Range& part : inputs) all = all.with(part);
    return all;
  }
  if (is_any(Cast{}) && output.type != ElementType::boolean) {
    return is_real(infos[0].type) ? x.with({0, 0}) : x;  // NaN becomes 0.
  }
  if (const auto* pad = layer.get_if<Pad>()) return x.with({pad->value, pad->value});
  if (const auto* top = layer.get_if<TopIndices>()) return {0, infos[0].shape[top->axis] - 1.0};
  if (const auto* sums = layer.get_if<CumulativeSum>()) return x * Range{0, 1.0 * output.shape[sums->axis]};
  if (const auto* bitwise = layer.get_if<Bitwise>()) return bitwise_range(bitwise->op, x, inputs.back(), output.type);
  if (const auto* step = layer.get_if<Elementwise>()) {
    return elementwise_range(*step, x, inputs.back(), is_integer(output.type));
  }
  if (const auto* reduce = layer.get_if<Reduce>(); reduce != nullptr && reduce->reduction != Reduction::product) {
    const double count = static_cast<double>(infos[0].size()) / static_cast<double>(output.size());
    return reduce->reduction == Reduction::sum ? x * Range{count, count} : x;
  }
  return Range::of(output.type);
}

}  // namespace ingot::inline INGOT_ABI::detail::tosa
