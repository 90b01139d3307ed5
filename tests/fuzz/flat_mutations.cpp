// Changes to TFLite and TOSA files, which are decoded, changed and written again.
#include <algorithm>
#include <cstring>

#include "formats/tflite_writer.hpp"
#include "ingot/formats/tflite/file.hpp"
#include "ingot/formats/tosa/decoder.hpp"
#include "ingot/formats/tosa/encoder.hpp"
#include "targets.hpp"

namespace fuzz {
namespace {

namespace stored = ingot::detail::tflite;
namespace flat = ingot::detail::tosa;
using Bytes = std::vector<std::uint8_t>;
using Numbers = std::vector<std::int32_t>;

void change(std::int32_t& number, Random& random) {
  number = static_cast<std::int32_t>(changed_number(number, random));
}

void change(Numbers& list, Random& random) {
  const auto choice = random() % 8;
  if (list.empty() || choice == 0) return list.push_back(1);
  if (choice == 1) return list.pop_back();
  change(any_of(list, random), random);
}

/// Changes one extent wherever it occurs, so that the operands still fit each other.
void change_extent(const std::vector<std::span<int>>& shapes, Random& random) {
  const std::span<int> chosen = any_of(shapes, random);
  if (chosen.empty()) return;
  const int old = any_of(chosen, random);
  const auto changed = static_cast<int>(changed_number(old, random));
  for (const std::span<int> shape : shapes) std::ranges::replace(shape, old, changed);
}

/// Repeats or cuts values to fit a shape, unless that is large.
void fit(std::string& values, std::span<const int> shape, std::size_t width) {
  double bytes = static_cast<double>(width);
  for (const int extent : shape) bytes *= extent;
  if (values.empty() || bytes < 0 || bytes > 2048) return;
  while (static_cast<double>(values.size()) < bytes) values += values;
  values.resize(static_cast<std::size_t>(bytes));
}

tflite_writer::Subgraph writable(const stored::StoredSubgraph& subgraph) {
  tflite_writer::Subgraph graph{.inputs = subgraph.inputs, .outputs = subgraph.outputs};
  for (const stored::StoredTensor& tensor : subgraph.tensors) {
    const stored::Quantisation& steps = tensor.quantisation;
    graph.tensors.push_back({tensor.name, static_cast<tflite_writer::Type>(tensor.type % 32), tensor.extents,
                             std::string(tensor.data), tensor.signature, steps.scales, steps.zero_points, steps.axis,
                             tensor.is_variable, tensor.sparsity.order, tensor.sparsity.blocked_axes});
    for (const auto& [is_full, extent, segments, indices] : tensor.sparsity.levels) {
      graph.tensors.back().levels.push_back({is_full ? extent : 0, segments, {indices.begin(), indices.end()}});
    }
  }
  for (const stored::StoredOperator& one : subgraph.operators) {
    tflite_writer::Options options{one.options_type};
    for (int field = 0; field < 10; ++field) {
      if (one.options.has(field)) options.fields.emplace(field, one.options.number<std::int32_t>(field));
    }
    graph.operators.push_back(
        {one.code, one.inputs, one.outputs, options, one.custom_name, std::string(one.custom_options)});
  }
  return graph;
}

/// Vectors of constants are taken for biases.
void quantise(tflite_writer::Subgraph& graph, Random& random) {
  const auto type = random() % 2 == 0 ? tflite_writer::i8 : tflite_writer::u8;
  const bool has_biases = random() % 2 == 0;
  for (tflite_writer::Tensor& tensor : graph.tensors) {
    if (tensor.type != tflite_writer::f32) continue;
    tensor.type = has_biases && !tensor.data.empty() && tensor.shape.size() == 1 ? tflite_writer::i32 : type;
    tensor.scales = {random() % 2 == 0 ? 0.25F : 0.01F};
    tensor.zero_points = {random() % 2 == 0 ? 0 : 3};
  }
}

void change(tflite_writer::Subgraph& graph, Random& random) {
  if (graph.tensors.empty() || graph.operators.empty()) return;
  const int index = static_cast<int>(random() % graph.tensors.size());
  tflite_writer::Tensor& tensor = graph.tensors[index];
  tflite_writer::Operator& one = any_of(graph.operators, random);
  std::vector<std::span<int>> shapes;
  shapes.reserve(graph.tensors.size());
  for (tflite_writer::Tensor& each : graph.tensors) shapes.emplace_back(each.shape);
  switch (random() % 16) {
    case 0: return quantise(graph, random);
    case 1: tensor.type = static_cast<tflite_writer::Type>(random() % 19); break;
    case 2: tensor.scales.assign(random() % 3, awkward_real(random)); break;
    case 3: any_of(one.inputs.empty() ? graph.outputs = {0} : one.inputs, random) = index; break;
    case 4:
      one.code = static_cast<int>(random() % 162);
      one.options = {};
      break;
    case 5:  // An input becomes a constant, or the reverse.
      tensor.data = std::erase(graph.inputs, index) > 0 ? std::string("\1\0\0\0", 4) : "";
      if (tensor.data.empty()) graph.inputs.push_back(index);
      break;
    case 6:  // An operator is applied once more, to the graph's output.
      if (one.inputs.empty() || one.outputs.size() != 1 || graph.outputs.empty()) break;
      graph.operators.push_back(one);
      graph.operators.back().inputs[0] = graph.outputs[0];
      graph.outputs[0] = graph.add(tflite_writer::Tensor(graph.tensors[graph.operators.back().outputs[0]]));
      graph.operators.back().outputs[0] = graph.outputs[0];
      break;
    case 7:
      if (tensor.levels.empty()) {
        change(tensor.shape, random);
      } else {
        change(random() % 2 == 0 ? tensor.blocked_axes : any_of(tensor.levels, random).segments, random);
      }
      break;
    case 8: change(tensor.shape, random); break;
    case 9:
    case 10: change_extent(shapes, random); break;
    case 11:
    case 12: mutate_words(tensor.data.empty() ? one.custom_options : tensor.data, random); break;
    default:
      const auto field = one.options.fields.emplace(random() % (one.options.fields.size() + 2), 1).first;
      change(field->second.bits, random);
  }
  for (tflite_writer::Tensor& each : graph.tensors) {
    if (!each.levels.empty()) continue;
    const bool is_byte = each.type == tflite_writer::i8 || each.type == tflite_writer::u8;
    fit(each.data, each.shape, is_byte ? 1 : each.type == tflite_writer::i64 ? 8 : 4);
  }
}

void change(flat::Block& block, Random& random) {
  if (block.tensors.empty() || block.operations.empty()) return;
  const int index = static_cast<int>(random() % block.tensors.size());
  flat::Operation& operation = any_of(block.operations, random);
  flat::BlockTensor& tensor = block.tensors[operation.inputs.empty() ? index : any_of(operation.inputs, random)];
  std::string values(tensor.values.ref().as<char>(), tensor.values.bytes().size());
  std::vector<std::span<int>> shapes;
  std::vector<Numbers*> lists;
  flat::visit_fields(operation.code, operation.attributes, [&]<class T>(int /*field*/, T& value) {
    if constexpr (std::is_same_v<T, Numbers>) lists.push_back(&value);
    if constexpr (std::is_scalar_v<T>) value = random() % 8 == 0 ? static_cast<T>(random() % 4) : value;
  });
  switch (random() % 10) {
    case 0: operation.code = flat::Code{static_cast<std::uint32_t>(random() % 69)}; break;
    case 1: any_of(operation.inputs.empty() ? block.outputs = {0} : operation.inputs, random) = index; break;
    case 2: block.tensors[index].info.type = any_of(flat::stored_types, random).second; break;
    case 3: tensor.info.shape = tensor.info.shape.first(static_cast<int>(random() % (ingot::max_rank + 1))); break;
    case 4:
    case 5:
      for (flat::BlockTensor& each : block.tensors) {
        if (!each.values || &each == &tensor) shapes.emplace_back(each.info.shape.extents, each.info.shape.rank);
      }
      if (!shapes.empty()) change_extent(shapes, random);
      break;
    default:
      if (!lists.empty() && (values.empty() || random() % 2 == 0)) {
        change(*any_of(lists, random), random);
      } else {
        mutate_words(values, random);
      }
  }
  fit(values, {tensor.info.shape.begin(), tensor.info.shape.end()}, size_of(tensor.info.type));
  if (tensor.values)
    tensor.values = ingot::TensorData({static_cast<int>(values.size())}, Bytes(values.begin(), values.end()));
  // With open extents, an operator's output fits whatever it now gives.
  for (const flat::Operation& each : block.operations) {
    for (const int output : each.outputs) {
      ingot::Shape& shape = block.tensors[output].info.shape;
      shape = ingot::Shape::filled(shape.rank, -1);
    }
  }
}

/// One of the operators or types that Ingot never writes, and which the seeds therefore lack.
flat::Block unwritten_operator(Random& random) {
  using enum ingot::ElementType;
  using flat::Code;
  struct Single {
    Code code;
    std::size_t inputs;                      ///< The other operands are constants of zeros.
    std::vector<ingot::TensorInfo> tensors;  ///< The operands, then the output.
    flat::Attributes attributes = {};
  };
  const flat::Attributes planar{.kernel = {2, 2}, .stride = {1, 1}, .dilation = {1, 1}, .pad = {0, 0, 0, 0}};
  const flat::Attributes solid{.stride = {1, 1, 1}, .dilation = {1, 1, 1}, .pad = Numbers(6, 0)};
  const ingot::Shape image{1, 3, 3, 2};
  const ingot::Shape smaller{1, 2, 2, 2};
  const ingot::Shape volume{2, 2, 2, 2, 2};
  const Single singles[] = {
      {Code::conv3d,
       1,
       {{f32, volume}, {f32, volume}, {f32, {2}}, {f32, {1}}, {f32, {1}}, {f32, {2, 1, 1, 1, 2}}},
       solid},
      {Code::conv2d, 1, {{i16, image}, {i8, {2, 2, 2, 2}}, {i64, {2}}, {i16, {1}}, {i8, {1}}, {i64, smaller}}, planar},
      {Code::avg_pool2d, 1, {{i8, image}, {i8, {1}}, {i8, {1}}, {i8, smaller}}, planar},
      {Code::avg_pool2d, 1, {{i16, image}, {i16, {1}}, {i16, {1}}, {i16, smaller}}, planar},
      {Code::matmul, 2, {{i16, {1, 2, 3}}, {i16, {1, 3, 2}}, {i16, {1}}, {i16, {1}}, {i64, {1, 2, 2}}}},
      {Code::scatter, 3, {{f32, {1, 4, 3}}, {i32, {1, 2}}, {f32, {1, 2, 3}}, {f32, {1, 4, 3}}}},
      {Code::table, 1, {{i16, image}, {i16, {513}}, {i32, image}}}};
  const auto& [code, inputs, tensors, attributes] = any_of(singles, random);
  flat::Block block{.operations = {{code, {}, {static_cast<int>(tensors.size()) - 1}, attributes}}};
  block.outputs = block.operations[0].outputs;
  for (const ingot::TensorInfo& info : tensors) {
    const int id = static_cast<int>(block.tensors.size());
    block.tensors.push_back({std::to_string(id), info});
    if (id == block.outputs[0]) break;
    block.operations[0].inputs.push_back(id);
    if (block.inputs.size() < inputs) {
      block.inputs.push_back(id);
    } else {
      block.tensors.back().values = ingot::detail::from_bytes(info, std::string(info.bytes(), '\0'));
    }
  }
  return block;
}

}  // namespace

void mutate_tflite(std::string& bytes, Random& random) {
  if (random() % 8 == 0) return mutate_words(bytes, random);
  const stored::File file(bytes);
  std::vector<tflite_writer::Subgraph> graphs;
  graphs.reserve(file.subgraph_count());
  for (int i = 0; i < file.subgraph_count(); ++i) graphs.push_back(writable(file.subgraph(i)));
  change(any_of(graphs, random), random);
  bytes = tflite_writer::write(graphs);
}

void mutate_tosa(std::string& bytes, Random& random) {
  if (random() % 8 == 0) return mutate_words(bytes, random);
  flat::Block block = random() % 64 == 0 ? unwritten_operator(random) : flat::decode(bytes);
  change(block, random);
  bytes = encode(block);
}

}  // namespace fuzz
