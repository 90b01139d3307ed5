// Stored tensors as nodes. Inside the graph all reals are f32, and a quantised tensor is the reals that it stands for.
#pragma once

#include <algorithm>
#include <bit>
#include <cstring>
#include <iterator>
#include <optional>
#include <string>
#include <vector>

#include "ingot/formats/import/collapse.hpp"
#include "ingot/formats/import/shorthand.hpp"
#include "ingot/formats/raw_values.hpp"
#include "ingot/formats/tflite/file.hpp"

namespace ingot::inline INGOT_ABI::detail::tflite {

static_assert(std::endian::native == std::endian::little, "weights are copied as the file stores them");

using shorthand::cast;

inline constexpr int complex_type = 8;
inline constexpr int resource_type = 13;
inline constexpr int int4_type = 17;

/// Whether it has no element type of ours, and can only pass from one operator to the next.
inline bool is_opaque(const StoredTensor& tensor) {
  return tensor.type == complex_type || tensor.type == resource_type;
}

/// 4-bit integers are widened.
inline std::optional<ElementType> known_type(const StoredTensor& tensor) {
  using enum ElementType;
  constexpr std::optional<ElementType> types[] = {f32, f16, i32, u8, i64, {},  boolean, i16, {},  i8,
                                                  f64, {},  u64, {}, {},  u32, u16,     i8,  bf16};
  return tensor.type < std::ssize(types) ? types[tensor.type] : std::nullopt;
}

inline ElementType type_of(const StoredTensor& tensor) {
  if (const std::optional<ElementType> type = known_type(tensor)) return *type;
  fail("tensor '" + tensor.name + "' has the unsupported type " + std::to_string(tensor.type) +
       ", such as strings, complex numbers or resources");
}

inline bool is_quantised(const StoredTensor& tensor) {
  const std::optional<ElementType> type = known_type(tensor);
  const std::vector<float>& scales = tensor.quantisation.scales;
  return type && is_integer(*type) && size_of(*type) <= 2 && !scales.empty() && (scales.size() > 1 || scales[0] != 0);
}

/// Any list of numbers that has one for each axis.
template <class Integer>
Shape to_shape(const std::vector<Integer>& numbers) {
  Shape shape;
  for (const std::int64_t number : numbers) shape.push_back(to_int(number));
  return shape;
}

/// The node of a tensor's scales or zero points, shaped to broadcast against it.
template <class T>
NodeId per_channel(ModelBuilder& model, const StoredTensor& tensor, const Shape& shape, const std::vector<T>& values,
                   const char* suffix, ElementType type) {
  const int axis = shape.rank == 1 ? 0 : tensor.quantisation.axis;  // Old files give a bias its filter's axis.
  if (values.size() > 1 && (axis < 0 || axis >= shape.rank || std::ssize(values) != shape[axis])) {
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

inline Grid grid_of(ModelBuilder& model, const StoredTensor& tensor, const Shape& shape) {
  const ElementType type = type_of(tensor);
  require_scales(tensor.name, tensor.quantisation.scales);
  for (const std::int64_t point : tensor.quantisation.zero_points) {
    if (reference::saturate(static_cast<double>(point), type) == point) continue;
    fail("tensor '" + tensor.name + "' has the zero point " + std::to_string(point) + ", which is no " + name_of(type));
  }
  return {per_channel(model, tensor, shape, tensor.quantisation.scales, ".scale", ElementType::f32),
          per_channel(model, tensor, shape, tensor.quantisation.zero_points, ".zero_point", type)};
}

/// From a node of the tensor's own type to one that layers work on.
inline NodeId from_stored(ModelBuilder& model, const StoredTensor& tensor, NodeId x) {
  if (!is_quantised(tensor) || model.is_empty(x)) {
    return is_real(model.type(x)) || is_quantised(tensor) ? cast(model, x, ElementType::f32) : x;
  }
  const Grid grid = grid_of(model, tensor, model.shape(x));
  return model.add(Dequantise{}, {x, grid.scale, grid.zero_point});
}

/// The reverse of `from_stored`. The float layers that lead to a quantised tensor collapse into integer ones.
inline NodeId to_stored(ModelBuilder& model, const StoredTensor& tensor, NodeId x) {
  if (!is_quantised(tensor) || model.is_empty(x)) return cast(model, x, type_of(tensor));
  return Collapse(model, {}, grid_of(model, tensor, model.shape(x))).quantise(cast(model, x, ElementType::f32));
}

/// The values as they lie in the file.
inline TensorData listed_values(const StoredTensor& tensor, const TensorInfo& info) {
  const std::size_t needed = tensor.type == int4_type ? (info.size() + 1) / 2 : info.bytes();
  if (tensor.data.size() < needed) {
    fail("tensor '" + tensor.name + "' is " + to_name(info).str() + " and needs " + std::to_string(needed) +
         " bytes, but has " + std::to_string(tensor.data.size()));
  }
  return tensor.type == int4_type ? from_nibbles(info.shape, tensor.data) : from_bytes(info, tensor.data);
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

/// The node of a tensor that no operator writes. A variable, which is a recurrent layer's state, starts each run at 0.
inline NodeId add_constant(ModelBuilder& model, const StoredTensor& tensor) {
  if (tensor.unreadable != nullptr) fail("tensor '" + tensor.name + "' is stored " + tensor.unreadable);
  if (tensor.is_variable) return model.add(Fill{to_shape(tensor.extents)}, {});
  if (tensor.data.empty() && tensor.sparsity.levels.empty() && std::ranges::count(tensor.extents, 0) == 0) {
    fail("tensor '" + tensor.name + "' has no values, and no earlier operator writes it");
  }
  return from_stored(model, tensor, model.constant(tensor.name, values_of(tensor)));
}

}  // namespace ingot::inline INGOT_ABI::detail::tflite
