// Stored tensors as nodes. Inside the graph halves are f32, and a quantised tensor is the reals that it stands for.
#pragma once

#include <algorithm>
#include <bit>
#include <cstring>
#include <iterator>
#include <optional>
#include <string>
#include <vector>

#include "ingot/formats/import/blocks.hpp"
#include "ingot/formats/import/collapse.hpp"
#include "ingot/formats/import/shorthand.hpp"
#include "ingot/formats/raw_values.hpp"
#include "ingot/formats/tflite/file.hpp"

namespace ingot::inline INGOT_ABI::detail::tflite {

static_assert(std::endian::native == std::endian::little, "weights are copied as the file stores them");

using shorthand::cast;

INGOT_HIDDEN inline constexpr int complex_type = 8;
INGOT_HIDDEN inline constexpr int resource_type = 13;

/// The bits of a type that is packed several to a byte, or else 0.
inline int packed_bits(const StoredTensor& tensor) {
  constexpr int int4 = 17;
  constexpr int int2 = 19;
  constexpr int uint4 = 20;
  return tensor.type == int2 ? 2 : tensor.type == int4 || tensor.type == uint4 ? 4 : 0;
}

/// Whether it has no element type of ours, and can only pass from one operator to the next.
inline bool is_opaque(const StoredTensor& tensor) {
  return tensor.type == complex_type || tensor.type == resource_type;
}

/// Integers of 2 and 4 bits are widened.
inline std::optional<ElementType> known_type(const StoredTensor& tensor) {
  using enum ElementType;
  constexpr std::optional<ElementType> types[] = {f32, f16, i32, u8, i64, {},  boolean, i16,  {}, i8, f64,
                                                  {},  u64, {},  {}, u32, u16, i8,      bf16, i8, u8};
  return tensor.type < std::ssize(types) ? types[tensor.type] : std::nullopt;
}

inline ElementType type_of(const StoredTensor& tensor) {
  if (const std::optional<ElementType> type = known_type(tensor)) return *type;
  fail("tensor '" + tensor.name + "' has the unsupported type " + std::to_string(tensor.type) +
       ", such as strings, complex numbers or resources");
}

/// Whether its node holds the reals that it stands for. An i32 stays as it is, as most kernels ignore its scale.
inline bool is_quantised(const StoredTensor& tensor) {
  const std::optional<ElementType> type = known_type(tensor);
  const std::vector<float>& scales = tensor.quantisation.scales;
  return type && is_integer(*type) && size_of(*type) <= 2 && !scales.empty() && (scales.size() > 1 || scales[0] != 0);
}

inline bool has_one_scale(const StoredTensor& tensor) {
  return tensor.quantisation.scales.size() == 1 && tensor.quantisation.zero_points.size() <= 1;
}

inline float scale_of(const StoredTensor& tensor) {
  if (!has_one_scale(tensor)) fail("tensor '" + tensor.name + "' must have one scale and zero point");
  detail::require_scales(tensor.name, tensor.quantisation.scales);
  return tensor.quantisation.scales[0];
}

inline void require_zero_points(const StoredTensor& tensor) {
  const ElementType type = type_of(tensor);
  for (const std::int64_t point : tensor.quantisation.zero_points) {
    if (reference::saturate(static_cast<double>(point), type) == point) continue;
    fail("tensor '" + tensor.name + "' has the zero point " + std::to_string(point) + ", which is no " + name_of(type));
  }
}
inline int zero_point_of(const StoredTensor& tensor) {
  if (is_quantised(tensor)) require_zero_points(tensor);
  return tensor.quantisation.zero_points.empty() ? 0 : saturated<std::int32_t>(tensor.quantisation.zero_points[0]);
}

inline bool has_same_encoding(const StoredTensor& a, const StoredTensor& b) {
  return a.type == b.type && a.quantisation.scales == b.quantisation.scales && zero_point_of(a) == zero_point_of(b);
}

/// A dead channel of a weight may have the scale 0.
inline void require_scales(const StoredTensor& tensor) {
  std::vector<float> scales = tensor.quantisation.scales;
  if (scales.size() > 1 && !tensor.data.empty()) std::erase(scales, 0.0F);
  detail::require_scales(tensor.name, scales);
}

/// Any list of numbers that has one for each axis.
template <class Integer>
Shape to_shape(const std::vector<Integer>& numbers) {
  Shape shape;
  for (const std::int64_t number : numbers) shape.push_back(to_int(number));
  return shape;
}

inline Shape to_shape(const Amounts& amounts) {
  Shape shape;
  for (const Amount& amount : amounts)
    shape.push_back(amount.is_open() ? Extent(amount) : Extent(to_int(amount.fixed())));
  return shape;
}

/// Whether the file's extent along an axis is only that of one run.
inline bool may_change(const StoredTensor& tensor, int axis) {
  return axis < std::ssize(tensor.signature) && tensor.signature[axis] < 0;
}

/// The node of a tensor's scales or zero points, shaped to broadcast against it.
template <class T>
NodeId per_channel(ModelBuilder& model, const StoredTensor& tensor, const Shape& shape, const std::vector<T>& values,
                   const char* suffix, ElementType type) {
  const int axis = shape.rank == 1 ? 0 : tensor.quantisation.axis;  // Old files give a bias its filter's axis.
  if (values.size() > 1 && (axis < 0 || axis >= shape.rank || shape.at(axis) != to_int(std::ssize(values)))) {
    fail("tensor '" + tensor.name + "' of " + to_name(shape).str() +
         " needs one scale and zero point, or one for each channel, but has " + std::to_string(values.size()) +
         " along axis " + std::to_string(axis));
  }
  if (values.size() <= 1 || (is_integer(type) && std::ranges::count(values, values[0]) == std::ssize(values))) {
    return model.add(Fill{{}, values.empty() ? 0 : static_cast<double>(values[0]), type}, {});
  }
  Shape along = Shape::filled(shape.rank - axis, 1);
  along[0] = shape[axis];
  const NodeId list = model.constant(tensor.name + suffix, TensorData(along, values));
  return model.type(list) == type ? list : model.add(Cast{type}, {list});
}

inline Encoding encoding_of(ModelBuilder& model, const StoredTensor& tensor, const Shape& shape) {
  const ElementType type = type_of(tensor);
  require_scales(tensor);
  require_zero_points(tensor);
  return {per_channel(model, tensor, shape, tensor.quantisation.scales, ".scale", ElementType::f32),
          per_channel(model, tensor, shape, tensor.quantisation.zero_points, ".zero_point", type)};
}

/// From a node of the tensor's own type to one that layers work on.
inline NodeId from_stored(ModelBuilder& model, const StoredTensor& tensor, NodeId x) {
  if (!is_quantised(tensor) || model.is_empty(x)) {
    return cast(model, x, is_quantised(tensor) ? ElementType::f32 : computed_as(model.type(x)));
  }
  return add_dequantise(model, x, encoding_of(model, tensor, model.shape(x)));
}

/// The reverse of `from_stored`. The float layers that lead to a quantised tensor collapse into integer ones.
inline NodeId to_stored(ModelBuilder& model, const StoredTensor& tensor, NodeId x) {
  if (!is_quantised(tensor) || model.is_empty(x)) return cast(model, x, type_of(tensor));
  return Collapse(model, Dialect::tflite, encoding_of(model, tensor, model.shape(x)))
      .quantise(cast(model, x, ElementType::f32));
}

/// The values as they lie in the file.
inline TensorData listed_values(const StoredTensor& tensor, const TensorInfo& info) {
  const int bits = packed_bits(tensor);
  const std::size_t needed = bits > 0 ? (info.size() * bits + 7) / 8 : info.bytes();
  if (tensor.data.size() < needed) {
    fail("tensor '" + tensor.name + "' is " + to_name(info).str() + " and needs " + std::to_string(needed) +
         " bytes, but has " + std::to_string(tensor.data.size()));
  }
  return bits > 0 ? unpack_bits(std::as_bytes(std::span(tensor.data)), bits, info) : from_bytes(info, tensor.data);
}

inline TensorData values_of(const StoredTensor& tensor) {
  const TensorInfo info{type_of(tensor), to_shape(tensor.extents)};
  if (!within_limits(info.shape)) fail("tensor '" + tensor.name + "' has a negative extent or over 2^30 elements");
  if (tensor.sparsity.levels.empty()) return listed_values(tensor, info);
  const std::optional<std::vector<int>> places = tensor.sparsity.places(info.shape, tensor.data.size());
  if (!places) fail("the indices of the sparse tensor '" + tensor.name + "' do not fit its shape or its values");
  const TensorData listed = listed_values(tensor, {info.type, {static_cast<int>(places->size())}});
  require_at_most(info.size() / (places->size() + 1), 1 << 16, "elements of a sparse tensor for each stored value");
  TensorData values(info);
  std::ranges::fill(values.bytes(), std::byte{0});
  const std::size_t width = size_of(info.type);
  for (std::size_t i = 0; i < places->size(); ++i) {
    std::memcpy(&values.bytes()[(*places)[i] * width], &listed.bytes()[i * width], width);
  }
  return values;
}

inline NodeId add_stored_values(ModelBuilder& model, const StoredTensor& tensor) {
  if (tensor.unreadable != nullptr) fail("tensor '" + tensor.name + "' is stored " + tensor.unreadable);
  if (tensor.data.empty() && tensor.sparsity.levels.empty() && std::ranges::count(tensor.extents, 0) == 0) {
    fail("tensor '" + tensor.name + "' has no values, and no earlier operator writes it");
  }
  return model.constant(tensor.name, values_of(tensor));
}

/// The reals of a weight that has a scale for each block. Such scales may be negative or 0.
inline NodeId from_blocks(ModelBuilder& model, const StoredSubgraph& subgraph, const StoredTensor& tensor, NodeId x) {
  const Quantisation& quantisation = tensor.quantisation;
  const Shape shape = model.shape(x);
  if (std::ssize(quantisation.block) > shape.rank || std::ranges::min(quantisation.block) < 1) {
    fail("the blocks of tensor '" + tensor.name + "' do not fit its shape");
  }
  const Shape block = to_shape(quantisation.block).with_rank(shape.rank);
  Shape counts = shape;
  for (int axis = 0; axis < shape.rank; ++axis) counts[axis] = (shape[axis] - 1) / block[axis] + 1;
  const auto by_block = [&](int index) {
    require_index(index, subgraph.tensors.size(), "tensor '" + tensor.name + "'", "tensor index");
    const NodeId values = add_stored_values(model, subgraph.tensors[index]);
    if (model.shape(values).size() != counts.size()) {
      fail("tensor '" + tensor.name + "' needs a scale and zero point for each of " + to_name(counts).str() +
           " blocks");
    }
    return model.reshape(cast(model, values, ElementType::f32), counts);
  };
  const auto spread = [&](NodeId values) {
    for (int axis = 0; axis < shape.rank; ++axis) values = repeat_blocks(model, values, axis, block[axis], shape[axis]);
    return values;
  };
  // A writer that does not set the field leaves the index 0, which is then no list of integers.
  const int points = quantisation.block_zero_points;
  const bool has_points =
      points > 0 || (points == 0 && subgraph.tensors[0].extents.size() == tensor.extents.size() &&
                     to_shape(subgraph.tensors[0].extents) == counts && is_integer(type_of(subgraph.tensors[0])));
  const Encoding encoding{by_block(quantisation.block_scales), has_points ? by_block(points) : -1};
  if (shape.rank == 2 && block[0] == 1) {
    if (const std::optional<NodeId> matrix = as_blocks(model, {x, encoding}, 1, block[1])) return *matrix;
  }
  x = cast(model, x, ElementType::f32);
  if (has_points) x = model.add(Elementwise{Op::subtract}, {x, spread(encoding.zero_point)});
  return model.add(Elementwise{Op::multiply}, {x, spread(encoding.scale)});
}

/// The node of a tensor that no operator writes.
inline NodeId add_constant(ModelBuilder& model, const StoredSubgraph& subgraph, const StoredTensor& tensor) {
  const NodeId x = add_stored_values(model, tensor);
  return tensor.quantisation.block.empty() ? from_stored(model, tensor, x) : from_blocks(model, subgraph, tensor, x);
}

}  // namespace ingot::inline INGOT_ABI::detail::tflite
