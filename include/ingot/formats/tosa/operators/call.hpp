// One TOSA operator as it is imported, and the handle on a node in which the operators are written.
#pragma once

#include <cstdint>
#include <limits>
#include <map>
#include <string>
#include <vector>

#include "ingot/formats/import/model_builder.hpp"
#include "ingot/formats/tosa/block.hpp"

namespace ingot::inline INGOT_ABI::detail::tosa {

/// As `Value`, for a model under construction.
struct Imported {
  ModelBuilder* model = nullptr;
  NodeId id = 0;

  Shape shape() const { return model->shape(id); }
  ElementType type() const { return model->type(id); }
  template <Descriptor L>
  bool is() const {
    return model->graph().is<L>(id);
  }
  Imported input(int index) const { return {model, model->graph().input(id, index)}; }

  template <class L, class... Others>
  Imported then(const L& layer, Others... others) const {
    if constexpr (Composite<L>) {
      return {model, model->add(layer, {id, others.id...})};
    } else {
      return {model, model->add(Layer(layer), {id, others.id...})};
    }
  }
  Imported map(Op op, float alpha = 0, float beta = 0) const { return then(Elementwise{op, alpha, beta}); }
  Imported cast(ElementType to) const { return to == type() ? *this : then(Cast{to}); }
  Imported reshaped(const Shape& wanted) const { return {model, model->reshape(id, wanted)}; }

  /// Constants in the same model.
  Imported filled(const TensorInfo& info, double value) const {
    return {model, model->add(Layer(Fill{info.shape, value, info.type}), {})};
  }
  Imported scalar(double value) const { return filled({type(), {}}, value); }
  Imported constant(const TensorData& values) const { return {model, model->constant(values)}; }

  Imported holds(Relation relation, Imported y) const { return then(Compare{relation}, y); }
  Imported choose(Imported x, Imported y) const { return then(Select{}, x, y); }

  friend Imported operator+(Imported x, Imported y) { return x.then(Elementwise{Op::add}, y); }
  friend Imported operator-(Imported x, Imported y) { return x.then(Elementwise{Op::subtract}, y); }
  friend Imported operator*(Imported x, Imported y) { return x.then(Elementwise{Op::multiply}, y); }
  friend Imported operator&(Imported x, Imported y) { return x.then(Bitwise{BitOp::bit_and}, y); }
  friend Imported operator<<(Imported x, Imported y) { return x.then(Bitwise{BitOp::shift_left}, y); }
  friend Imported operator>>(Imported x, Imported y) { return x.then(Bitwise{BitOp::shift_right}, y); }
  friend Imported operator+(Imported x, double y) { return y == 0 ? x : x + x.scalar(y); }
  friend Imported operator-(Imported x, double y) { return x + -y; }
};

/// The type of the same width with or without a sign.
constexpr ElementType with_sign(ElementType type, bool is_signed) {
  using enum ElementType;
  for (const auto& [plus, minus] : {std::pair{u8, i8}, {u16, i16}, {u32, i32}, {u64, i64}}) {
    if (type == plus || type == minus) return is_signed ? minus : plus;
  }
  return type;
}

/// Limits i32 or i64 values to a type of 8 or 16 bits. Wider types are only cast.
inline Imported saturated_to(Imported x, ElementType type) {
  const auto bound = [&](double limit) { return static_cast<float>(reference::saturate(limit, type)); };
  return (size_of(type) > 2 ? x : x.map(Op::clamp, bound(-1e9), bound(1e9))).cast(type);
}

/// A node that rescalings have made from 8-bit values: about `(value - zero_point) * factor`.
struct Proportion {
  int zero_point = 0;
  double factor = 1;
};

/// What the import of a block has built so far.
struct Progress {
  ModelBuilder model;
  std::vector<NodeId> nodes = {};  ///< By tensor. A RESCALE to unsigned values gives a node of an unsigned type.
  std::vector<int> readers = {};   ///< By tensor.
  std::map<NodeId, Proportion> proportions = {};
};

struct Call {
  const Block& block;
  const Operation& operation;
  Progress& progress;
  const Attributes& attributes = operation.attributes;

  int count() const { return static_cast<int>(operation.inputs.size()); }
  ElementType declared_type(int index) const { return block.tensors[operation.inputs[index]].info.type; }
  ElementType output_type() const { return block.tensors[operation.outputs[0]].info.type; }
  bool is_only_reader(int index) const { return progress.readers[operation.inputs[index]] == 1; }

  /// An input as its operator left it.
  Imported raw(int index) const {
    const BlockTensor& tensor = block.tensors[operation.inputs[index]];
    NodeId& node = progress.nodes[operation.inputs[index]];
    if (node < 0) node = progress.model.constant(tensor.name, tensor.values);
    if (progress.model.is_empty(node)) fail("a tensor cannot be empty");
    return {&progress.model, node};
  }
  Imported with_sign(int index, bool is_signed) const {
    return raw(index).cast(tosa::with_sign(raw(index).type(), is_signed));
  }
  Imported operator[](int index) const { return with_sign(index, true); }

  TensorData values(int index, const std::string& what) const {
    const TensorData& stored = block.tensors[operation.inputs[index]].values;
    return stored ? stored : progress.model.value((*this)[index].id, what);
  }

  /// A constant of one element.
  double number(int index, const std::string& what) const {
    const TensorData tensor = values(index, what);
    if (tensor.info().size() != 1) fail(what + " must have one element, but is " + to_name(tensor.info()).str());
    return reference::load_real(tensor.ref(), 0);
  }

  /// A zero point, which must have the type of its tensor. Only integers of 8 or 16 bits may have one that is not 0.
  int zero_point(int index, ElementType type) const {
    if (computed_as(declared_type(index)) != computed_as(tosa::with_sign(type, true))) {
      fail("a zero point must have the type of its tensor");
    }
    const double value = number(index, "a zero point");
    if (value != 0 && (is_real(type) || size_of(type) > 2))
      fail(std::string("a zero point of ") + name_of(type) + " must be 0");
    const bool wraps = value < 0 && !is_signed_integer(type);
    return static_cast<int>(value) + (wraps ? 1 << (8 * size_of(type)) : 0);
  }

  /// A list of `length` numbers, each small enough to add to an extent.
  template <class T>
  static std::vector<int> checked(const std::vector<T>& numbers, int length, const std::string& what) {
    if (std::ssize(numbers) != length) {
      fail(what + " must have " + std::to_string(length) + " numbers, not " + std::to_string(numbers.size()));
    }
    for (const T number : numbers) {
      if (number < -max_elements / 2 || number >= max_elements / 2)
        fail(what + " holds " + std::to_string(number) + ", which is out of range");
    }
    return {numbers.begin(), numbers.end()};
  }
  std::vector<int> list(int index, int length, const std::string& what) const {
    return checked(numbers_of<std::int64_t>(values(index, what)), length, what);
  }

  /// An input that must have this many axes.
  Imported of_rank(int index, int rank) const {
    const Imported x = (*this)[index];
    if (x.shape().rank == rank) return x;
    fail("input " + std::to_string(index) + " must have " + std::to_string(rank) + " axes, but is " +
         to_name(x.shape()).str());
  }

  /// The attribute `axis`, which must be one of the first input's.
  int axis() const {
    if (attributes.axis < 0 || attributes.axis >= raw(0).shape().rank) fail(no_such_axis);
    return attributes.axis;
  }

  bool ignores_nan() const { return attributes.nan_mode == NanMode::ignore && is_real(raw(0).type()); }
};

inline Shape shape_of(const std::vector<int>& numbers) {
  Shape shape;
  for (const int number : numbers) shape.push_back(number);
  return shape;
}

inline Imported without_nan(Imported x, Imported otherwise) { return x.holds(Relation::equal, x).choose(x, otherwise); }

/// The largest or smallest values as `best(x)` finds them, but past any NaN. `worst` is the infinity that never wins.
Imported best_number(const Call& call, double worst, const auto& best) {
  const Imported x = call[0];
  if (!call.ignores_nan()) return best(x);
  const Imported presence = best(x.holds(Relation::equal, x).choose(x.scalar(0), x.scalar(worst)));
  return presence.holds(Relation::equal, x.scalar(0))
      .choose(best(without_nan(x, x.scalar(worst))), x.scalar(std::numeric_limits<double>::quiet_NaN()));
}

}  // namespace ingot::inline INGOT_ABI::detail::tosa
