// One operator while it is imported: its inputs as nodes, and its options.
#pragma once

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <limits>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "ingot/formats/import/decompositions.hpp"
#include "ingot/formats/import/patterns.hpp"
#include "ingot/formats/tflite/option_tables.hpp"
#include "ingot/formats/tflite/tensors.hpp"
#include "ingot/formats/tflite/variables.hpp"
#include "ingot/graph/composites.hpp"

namespace ingot::inline INGOT_ABI::detail::tflite {

using Nodes = std::vector<NodeId>;

/// Stands for an input that is left out.
INGOT_HIDDEN inline constexpr NodeId absent = -1;

/// Options go by their names in an `OptionTable`. One that is set and never read gets the operator refused.
class Call {
 public:
  /// Imports a subgraph on the given inputs, and gives its outputs.
  using Inliner = std::function<Nodes(int subgraph, const Nodes& inputs)>;

  Call(ModelBuilder& builder, Variables& all_variables, const StoredSubgraph& subgraph, const StoredOperator& stored,
       const OptionTable& table, Nodes inputs, Inliner inliner)
      : model(builder),
        variables(all_variables),
        inline_subgraph(std::move(inliner)),
        subgraph_(subgraph),
        stored_(stored),
        table_(table),
        inputs_(std::move(inputs)) {}

  ModelBuilder& model;
  Variables& variables;
  Inliner inline_subgraph;

  const Nodes& inputs() const { return inputs_; }
  /// The inputs of an operator that has no optional ones.
  const Nodes& required_inputs() const {
    for (int i = 0; i < std::ssize(inputs_); ++i) input(i);
    return inputs_;
  }
  bool has_input(int index) const { return index < std::ssize(inputs_) && inputs_[index] != absent; }
  NodeId input(int index = 0) const {
    if (!has_input(index)) fail("input " + std::to_string(index) + " is missing");
    return inputs_[index];
  }
  Shape shape(int index = 0) const { return model.shape(input(index)); }
  /// The shape of an input that must have the given rank.
  Shape shape(int index, int rank) const {
    if (shape(index).rank == rank) return shape(index);
    fail("input " + std::to_string(index) + " must have " + std::to_string(rank) + " axes, but is " +
         to_name(shape(index)).str());
  }
  /// One axis of an input.
  Amount extent(int index, int axis) const { return model.extent(input(index), axis); }
  /// Whether input 0 is complex. Its node then has one more axis, for the two parts of each number.
  bool is_complex() const { return has_input(0) && subgraph_.tensors[stored_.inputs[0]].type == complex_type; }
  /// The shape of input 0 without that axis.
  Shape number_shape() const {
    if (is_complex() && shape().with_rank(1).at(-1) != 2)
      fail("its input is not the complex tensor that the file declares");
    return is_complex() ? shape().first(shape().rank - 1) : shape();
  }
  /// Input 0 under another `number_shape`.
  NodeId reshaped(const Shape& wanted) {
    return model.reshape(input(), is_complex() ? spliced(wanted, wanted.rank, wanted.rank, {2}) : wanted);
  }
  /// What the file says of an input.
  const StoredTensor& tensor(int index = 0) const {
    if (!is_listed(index)) fail("input " + std::to_string(index) + " is missing");
    return subgraph_.tensors[stored_.inputs[index]];
  }
  const StoredTensor& intermediate(int index) const {
    if (index >= std::ssize(stored_.intermediates))
      fail("intermediate tensor " + std::to_string(index) + " is missing");
    return subgraph_.tensors[stored_.intermediates[index]];
  }
  /// The value of an input that must be a variable, as the file stores it, or zeros if it is left out.
  NodeId state(int index, const Shape& wanted) {
    if (!is_listed(index)) return add(Fill{wanted}, {});
    if (!tensor(index).is_variable) fail("a state that is not a variable is not implemented");
    return variables.read(tensor(index), wanted);
  }
  void update_state(int index, NodeId value) {
    if (is_listed(index)) variables.assign(tensor(index), value);
  }
  /// Makes the operator read another node.
  void replace_input(int index, NodeId id) { inputs_[index] = id; }

  /// An input as the file stores it: a quantised one gives its integers.
  NodeId stored(int index) const {
    const NodeId id = input(index);
    return is_quantised(subgraph_.tensors[stored_.inputs[index]]) && model.graph().is<Dequantise>(id)
               ? model.graph().input(id, 0)
               : id;
  }
  /// An input that is a bias, as reals. An integer one is in units of the scales of the operator's two operands.
  NodeId bias(int index, int image, int weight) const {
    if (is_real(model.type(input(index)))) return input(index);
    if (model.is_empty(input(image))) return cast(model, input(index), ElementType::f32);  // No sum takes it.
    return dequantise_bias(model, model.reshape(input(index), {-1}), input(image), input(weight));
  }

  int output_count() const { return static_cast<int>(stored_.outputs.size()); }
  const StoredTensor& output() const { return subgraph_.tensors[stored_.outputs.front()]; }

  /// The values of an input that must be known at import.
  std::vector<std::int64_t> integers(int index) {
    return model.integers(input(index), "input " + std::to_string(index));
  }
  Shape list(int index) { return to_shape(integers(index)); }
  int integer(int index) {
    const Shape one = list(index);
    if (one.rank != 1) fail("input " + std::to_string(index) + " must be one number");
    return one[0];
  }
  /// The values of a short input, which may follow from extents or from data.
  Amounts amounts(int index) { return model.amounts(input(index), "input " + std::to_string(index)); }
  Shape extents(int index) { return to_shape(amounts(index)); }
  Amount amount(int index) { return model.amounts(scalar(index), "input " + std::to_string(index)).front(); }
  /// An input of one value, without axes.
  NodeId scalar(int index) {
    if (require_equal(model.count(input(index)), 1, "an operand must be one number") != nullptr) {
      fail("input " + std::to_string(index) + " must be one number");
    }
    return model.reshape(input(index), {});
  }
  float real(int index) { return model.reals(scalar(index), "input " + std::to_string(index)).front(); }

  template <class T = std::int32_t>
  T option(std::string_view name, T unset = {}) {
    return stored_.options.number<T>(read(name), unset);
  }
  /// An option that is an enumeration.
  int choice(std::string_view name) { return option<std::uint8_t>(name); }
  bool flag(std::string_view name, bool unset = false) { return option<std::uint8_t>(name, unset ? 1 : 0) != 0; }
  Shape list_option(std::string_view name) { return to_shape(stored_.options.numbers(read(name))); }
  std::string text_option(std::string_view name) { return stored_.options.name(read(name)); }
  std::string_view custom_options() const { return stored_.custom_options; }

  /// For options that repeat what the tensors say, or that concern only integer arithmetic.
  void ignore(std::initializer_list<std::string_view> names) {
    for (const std::string_view name : names) read(name);
  }
  void require_all_options_read() const {
    for (int field = 0; field < std::numeric_limits<unsigned>::digits; ++field) {
      if (!stored_.options.has(field) || (read_ >> field & 1U) != 0) continue;
      const std::string name(table_.name_of(field));
      fail(name.empty() ? "its option number " + std::to_string(field) + " is newer than this reader"
                        : "its option '" + name + "' is not implemented");
    }
  }

  NodeId add(const auto& layer, std::initializer_list<NodeId> from) { return model.add(layer, from); }
  NodeId binary(Op op, NodeId x, NodeId y) { return add_binary(model, op, x, y); }
  NodeId filled(const Shape& wanted, double value, NodeId like) {
    return add(Fill{wanted, value, model.type(like)}, {});
  }
  NodeId part(NodeId x, int axis, const Amount& begin, const Amount& size) {
    return add(slice_along(model.shape(x), checked_axis(model.shape(x), axis), begin, size), {x});
  }
  /// `x` with one axis.
  NodeId flat(NodeId x) { return model.reshape(x, {model.count(x)}); }
  /// `x` as a matrix with rows of this length.
  NodeId rows_of(NodeId x, const Amount& length) { return model.reshape(x, {model.count(x) / length, length}); }
  NodeId constant(const Shape& wanted, const std::vector<std::int64_t>& values) {
    return model.constant(TensorData(wanted, values));
  }

  bool has_activation() { return choice("fused_activation_function") != 0; }
  /// The fused activation, which must not be "none".
  Elementwise activation() {
    switch (const int kind = choice("fused_activation_function")) {
      case 1: return {Op::relu};
      case 2: return {Op::clamp, -1, 1};
      case 3: return {Op::clamp, 0, 6};
      case 4: return {Op::tanh};
      case 5: fail("the activation SIGN_BIT is not implemented");
      default: fail("activation " + std::to_string(kind) + " is not implemented");
    }
  }
  NodeId activated(NodeId x) {
    if (!has_activation()) return x;
    if (activation().op == Op::tanh) fail("it has a fused tanh, which TFLite's own kernels leave out or refuse");
    return add(activation(), {x});
  }

  /// An axis counted from the front.
  static int checked_axis(const Shape& of, int axis) {
    if (!of.has_axis(axis)) fail("there is no axis " + std::to_string(axis) + " in " + to_name(of).str());
    return of.axis(axis);
  }

 private:
  /// Notes that an option is read, and gives its number.
  int read(std::string_view name) {
    const int field = table_.number_of(name);
    read_ |= 1U << field;
    return field;
  }

  bool is_listed(int index) const { return index < std::ssize(stored_.inputs) && stored_.inputs[index] >= 0; }

  const StoredSubgraph& subgraph_;
  const StoredOperator& stored_;
  OptionTable table_;
  Nodes inputs_;
  unsigned read_ = 0;
};

/// How one kind of operator is imported.
struct Operator {
  std::string_view name;
  Nodes (*import)(Call& call) = nullptr;
  std::string_view layers = {};  ///< The kinds of layer that it mainly gives, separated by spaces.
  OptionTable options = {};
  bool has_outputs = true;
  bool takes_complex = false;
  /// It reads its variables by `Call::state`, with the batch of the run and not that of the file.
  bool has_states = false;
};

}  // namespace ingot::inline INGOT_ABI::detail::tflite
