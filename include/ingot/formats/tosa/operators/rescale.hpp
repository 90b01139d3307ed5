// RESCALE, TABLE and CLAMP. Where it changes no bit, they join the layer before them or become one table of 256 values.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>
#include <vector>

#include "ingot/formats/tosa/operators/call.hpp"
#include "ingot/graph/quantisation.hpp"

namespace ingot::inline INGOT_ABI::detail::tosa {

/// `table[bits of source]`, with a constant table.
struct Lookup {
  Imported table;
  Imported source;
};

inline Imported all_bytes(Imported like) {
  return Imported{like.model, like.model->add(Layer(Iota{256, ElementType::i32}), {})}.cast(like.type());
}

/// How a node follows from 8-bit values, one by one, if it does.
inline std::optional<Lookup> lookup_of(Imported x) {
  if (x.is<Gather>() && x.model->is_constant(x.input(0).id) && x.input(0).shape() == Shape{256} &&
      is_byte(x.input(1).type())) {
    return Lookup{x.input(0), x.input(1)};
  }
  return is_byte(x.type()) ? std::optional(Lookup{all_bytes(x), x}) : std::nullopt;
}

/// `function(x)`, which is worked out at import for each value if there are only 256.
Imported by_value(Imported x, const auto& function) {
  const std::optional<Lookup> lookup = lookup_of(x);
  if (!lookup) return function(x);
  ModelBuilder& model = *x.model;
  const Imported table = function(lookup->table);
  const bool changes_nothing =
      table.type() == lookup->source.type() && model.integers(table.id) == model.integers(all_bytes(lookup->source).id);
  return changes_nothing ? lookup->source : x.constant(model.value(table.id)).then(Gather{}, lookup->source);
}

/// `(x * multiplier + half) >> shift` in i64. With `twice` the half moves as it does when TFLite rounds twice.
inline Imported scaled(Imported x, Imported multiplier, Imported shift, bool twice) {
  const Imported one = shift.scalar(1);
  Imported half = (one << shift) >> one;
  if (twice) {
    const Imported nudge =
        shift.holds(Relation::greater, shift.scalar(31)).choose(shift.scalar(0x1p30), shift.scalar(0));
    half = x.holds(Relation::less, x.scalar(0)).choose(half - nudge, half + nudge);
  }
  return (x * multiplier + half) >> shift;
}

/// A RESCALE's operands.
struct Scaling {
  std::vector<std::int64_t> multipliers = {};
  std::vector<std::int64_t> shifts = {};
  bool twice = false;
  int input_zero = 0;
  int output_zero = 0;
  ElementType to = ElementType::i8;

  double factor(std::size_t i) const {
    return std::ldexp(static_cast<double>(multipliers[i]), static_cast<int>(-shifts[i]));
  }

  /// Whether `FixedScale::of` each factor gives the same results.
  bool is_fixed_scale() const {
    for (std::size_t i = 0; i < shifts.size(); ++i) {
      const bool rounds_once = FixedScale::of(factor(i)).shift >= 0;
      const bool is_alike = rounds_once ? !twice || shifts[i] <= 31 : twice && multipliers[i] >= 1 << 30;
      if (!is_alike && multipliers[i] != 0) return false;
    }
    return true;
  }

  Imported apply(Imported x) const {
    const Shape list = shifts.size() == 1 ? Shape{} : Shape{static_cast<int>(shifts.size())};
    const Imported steps = x.cast(ElementType::i64) - input_zero;
    return saturated_to(scaled(steps, x.constant({list, multipliers}), x.constant({list, shifts}), twice) + output_zero,
                        to);
  }
};

inline Scaling scaling_of(const Call& call, Imported x) {
  const Attributes& given = call.attributes;
  const ElementType to = with_sign(call.output_type(), !given.output_unsigned);
  if (!is_integer(x.type()) || !is_integer(to)) fail("the input and the output must be integers");
  if (given.rounding < RoundingMode::single || given.rounding > RoundingMode::twice)
    fail("the rounding mode is unknown");
  Scaling scaling{numbers_of<std::int64_t>(call.values(1, "the multiplier")),
                  numbers_of<std::int64_t>(call.values(2, "the shift")),
                  given.rounding == RoundingMode::twice,
                  call.zero_point(3, x.type()),
                  call.zero_point(4, to),
                  to};
  const std::size_t count = given.per_channel && x.shape().rank > 0 ? x.shape()[-1] : 1;
  if (scaling.multipliers.size() != count || scaling.shifts.size() != count) {
    fail("it needs " + std::to_string(count) + " multipliers and shifts");
  }
  for (std::size_t i = 0; i < count; ++i) {
    const bool is_valid = scaling.multipliers[i] >= 0 && scaling.multipliers[i] < std::int64_t{1} << 31 &&
                          scaling.shifts[i] >= 2 && scaling.shifts[i] <= 62;
    if (!is_valid) fail("a multiplier must be from 0 to 2^31 - 1, and a shift from 2 to 62");
  }
  return scaling;
}

/// The scale of an operand, in f64, which holds every bit of a multiplier. One of 0 would be refused.
inline NodeId precise_scale(Imported beside, std::vector<double> factors) {
  for (double& factor : factors) factor = std::max(factor, 0x1p-100);
  const Shape shape = factors.size() == 1 ? Shape{} : Shape{static_cast<int>(factors.size())};
  return beside.constant({shape, factors}).id;
}

/// Appends the output's scale, which is 1, and its zero point.
inline Imported quantised(Imported beside, const Quantised& layer, std::vector<NodeId> inputs, ElementType type,
                          int zero_point) {
  inputs.insert(inputs.end(), {beside.filled({}, 1).id, beside.filled({type, {}}, zero_point).id});
  return {beside.model, beside.model->add(Layer(layer), inputs)};
}

inline std::vector<NodeId> inputs_of(Imported x) {
  const auto inputs = x.model->graph().inputs_of(x.id);
  return {inputs.begin(), inputs.end()};
}

/// product with plain sums → RESCALE  ⇒  quantised product
inline std::optional<Imported> rescaled_product(Imported x, const Scaling& scaling) {
  const Imported sums = x.is<Reshape>() ? x.input(0) : x;
  if (!sums.is<Quantised>() || (scaling.shifts.size() > 1 && sums.shape()[-1] != x.shape()[-1])) return {};
  const auto layer = x.model->graph().as<Quantised>(sums.id);
  std::vector<double> factors(scaling.shifts.size());
  for (std::size_t i = 0; i < factors.size(); ++i) factors[i] = scaling.factor(i);
  std::vector<NodeId> inputs = inputs_of(sums);
  inputs.resize(layer.scale_input(2));
  inputs[layer.scale_input(1)] = precise_scale(x, factors);
  return quantised(x, layer, inputs, scaling.to, scaling.output_zero).reshaped(x.shape());
}

/// Whether a table holds `expected(value - zero point)` for each 8-bit value.
bool tabulates(const Lookup& lookup, int zero_point, const auto& expected) {
  ModelBuilder& model = *lookup.table.model;
  return std::ranges::equal(
      model.integers(lookup.table.id), model.integers(all_bytes(lookup.source).id),
      [&](std::int64_t entry, std::int64_t value) { return entry == expected(static_cast<int>(value) - zero_point); });
}

/// RESCALEs of 8-bit values → ADD, SUB or MUL → RESCALE  ⇒  quantised elementwise layer
inline std::optional<Imported> rescaled_pair(const Call& call, Imported x, const Scaling& scaling) {
  if (!x.is<Elementwise>() || scaling.shifts.size() > 1 || scaling.multipliers[0] == 0) return {};
  const auto layer = x.model->graph().as<Elementwise>(x.id);
  const bool is_product = layer.op == Op::multiply;
  if (!is_product && layer.op != Op::add && layer.op != Op::subtract) return {};
  std::vector<NodeId> inputs(2);
  double largest = 0;
  for (const int operand : {0, 1}) {
    const auto found = call.progress.proportions.find(x.input(operand).id);
    if (found == call.progress.proportions.end()) return {};
    const auto [zero_point, factor] = found->second;
    const Lookup lookup = *lookup_of(x.input(operand));
    const FixedScale share = FixedScale::of(std::ldexp(factor, -SumRescaling::headroom));
    const auto expected = [&](int steps) {
      return is_product ? steps : share.times(steps * (1 << SumRescaling::headroom));
    };
    if (factor <= 0 || !tabulates(lookup, zero_point, expected)) return {};
    largest = std::max(largest, factor);
    inputs[operand] = lookup.source.id;
    const double scale = !is_product ? factor * scaling.factor(0) : operand == 0 ? 1 : scaling.factor(0);
    inputs.insert(inputs.end(), {precise_scale(x, {scale}), lookup.source.scalar(zero_point).id});
  }
  if (!is_product && largest != 1 << (SumRescaling::headroom - 1)) return {};
  return quantised(x, {layer}, inputs, scaling.to, scaling.output_zero);
}

inline Imported import_rescale(const Call& call) {
  const Imported x = call.with_sign(0, !call.attributes.input_unsigned);
  const Scaling scaling = scaling_of(call, x);
  if (x.type() == ElementType::i32 && is_byte(scaling.to) && call.is_only_reader(0) && scaling.is_fixed_scale()) {
    if (const std::optional<Imported> product = rescaled_product(x, scaling)) return *product;
    if (const std::optional<Imported> pair = rescaled_pair(call, x, scaling)) return *pair;
  }
  if (scaling.shifts.size() > 1) return scaling.apply(x);
  auto& proportions = call.progress.proportions;
  if (scaling.to == ElementType::i32 &&
      is_byte(x.type())) {  // It joins no table before it, so that a sum can read `x`.
    const Imported steps = x.constant(x.model->value(scaling.apply(all_bytes(x)).id)).then(Gather{}, x);
    proportions[steps.id] = {scaling.input_zero, scaling.factor(0)};
    return steps;
  }
  const Imported result = by_value(x, [&](Imported values) { return scaling.apply(values); });
  if (const auto found = proportions.find(x.id); scaling.to == ElementType::i32 && found != proportions.end()) {
    proportions[result.id] = {found->second.zero_point, found->second.factor * scaling.factor(0)};
  }
  return result;
}

/// A table for i16 has an entry for every 128th value, between which it interpolates. The result has 7 more bits.
inline Imported import_table(const Call& call) {
  const Imported table = call[1];
  const bool is_wide = call[0].type() == ElementType::i16;
  if (table.type() != call[0].type() || size_of(table.type()) > 2 || table.shape() != Shape{is_wide ? 513 : 256}) {
    fail("the table must have the input's type, and 256 entries for i8 or 513 for i16");
  }
  const auto look_up = [&](Imported values) {
    const Imported x = values.cast(ElementType::i32) + (is_wide ? 32768 : 128);
    if (!is_wide) return table.then(Gather{}, x);
    const Imported seven = x.scalar(7);
    const Imported below = table.then(Gather{}, x >> seven).cast(ElementType::i32);
    const Imported above = table.then(Gather{}, (x >> seven) + 1).cast(ElementType::i32);
    return (below << seven) + (above - below) * (x & x.scalar(127));
  };
  return table.model->is_constant(table.id) ? by_value(call[0], look_up) : look_up(call[0]);
}

/// Narrows the bounds of a quantised layer that `quantised` added.
inline Imported with_bounds(Imported x, float low, float high) {
  auto layer = x.model->graph().as<Quantised>(x.id);
  const std::vector<NodeId> inputs = inputs_of(x);
  const float zero_point = x.model->reals(inputs.back()).front();
  for (float* bound : {&layer.lower, &layer.upper}) *bound = std::clamp(*bound, low - zero_point, high - zero_point);
  return {x.model, x.model->add(Layer(layer), inputs)};
}

inline Imported import_clamp(const Call& call) {
  const Imported x = call[0];
  const auto bound = [&](const std::vector<std::uint8_t>& bytes) {
    if (bytes.size() < size_of(call.declared_type(0))) fail("a bound is shorter than an element of the input");
    return static_cast<float>(reference::load_real({{call.declared_type(0), {}}, bytes.data()}, 0));
  };
  if (is_integer(x.type()) && size_of(x.type()) > 2) fail("the input must be i8, i16 or real");
  const float low = bound(call.attributes.low);
  const float high = bound(call.attributes.high);
  if (!(low <= high)) fail("the lower bound cannot exceed the upper bound");
  if (call.ignores_nan()) return without_nan(x, x.scalar(low)).map(Op::clamp, low, high);
  if (is_real(x.type()) && low == 0 && high == unbounded) return x.map(Op::relu);
  if (x.type() == ElementType::i8 && low == -128 && high == 127) return x;
  if (x.is<Quantised>() && call.is_only_reader(0)) return with_bounds(x, low, high);
  return by_value(x, [&](Imported values) { return values.map(Op::clamp, low, high); });
}

}  // namespace ingot::inline INGOT_ABI::detail::tosa
