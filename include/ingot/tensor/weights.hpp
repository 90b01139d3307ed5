// Weights by name, converted at look-up to the type and layout that a graph asks for.
#pragma once

#include <Eigen/Core>
#include <algorithm>
#include <functional>
#include <map>
#include <ranges>
#include <string>
#include <string_view>
#include <utility>

#include "ingot/tensor/error.hpp"
#include "ingot/tensor/tensor_data.hpp"

namespace ingot {

/// The order of the axes in stored convolution filters.
enum class FilterLayout {
  by_shape,  ///< Whichever order gives the expected shape. It is an error if both do and they differ.
  ohwi,      ///< [output channels, height, width, input channels], as in Ingot and TFLite.
  oihw,      ///< [output channels, input channels, height, width], as in PyTorch and ONNX.
};

inline namespace INGOT_ABI {
namespace detail {

template <class Stored>
TensorData widened(const TensorData& stored) {
  TensorData result({ElementType::f32, stored.shape()});
  const auto* values = stored.ref().as<Stored>();
  std::transform(values, values + stored.info().size(), result.output_ref().as(),
                 [](Stored value) { return static_cast<float>(value); });
  return result;
}

template <class T>
TensorData oihw_to_ohwi(const TensorData& stored, const Shape& ohwi) {
  const int taps = ohwi[1] * ohwi[2];
  const int channels = ohwi[3];
  if (taps == 1 || channels == 1) return stored.reshaped(ohwi);
  TensorData result({stored.info().type, ohwi});
  const T* from = stored.ref().as<T>();
  T* to = result.output_ref().as<T>();
  for (int filter = 0; filter < ohwi[0]; ++filter, from += taps * channels) {
    for (int tap = 0; tap < taps; ++tap) {
      for (int channel = 0; channel < channels; ++channel) *to++ = from[channel * taps + tap];
    }
  }
  return result;
}

}  // namespace detail
}  // namespace INGOT_ABI

/// The values of a graph's named constants. A network copies what it needs, so the weights may go after construction.
class Weights {
 public:
  INGOT_ABI_TAG Weights() = default;
  INGOT_ABI_TAG explicit Weights(FilterLayout layout) : layout_(layout) {}
  INGOT_ABI_TAG Weights(const Weights&) = default;
  INGOT_ABI_TAG Weights(Weights&&) = default;
  INGOT_ABI_TAG Weights& operator=(const Weights&) = default;
  INGOT_ABI_TAG Weights& operator=(Weights&&) = default;
  INGOT_ABI_TAG ~Weights() = default;

  /// Adds a weight, or replaces the one of that name.
  void set(std::string name, TensorData tensor) { tensors_.insert_or_assign(std::move(name), std::move(tensor)); }
  /// Adds a copy of values in memory.
  void set(const std::string& name, const Shape& shape, const std::ranges::sized_range auto& values) {
    if (!detail::within_limits(shape) || std::cmp_not_equal(std::ranges::size(values), shape.size())) {
      detail::fail("weight '" + name + "' has " + std::to_string(std::ranges::size(values)) +
                   " values, which do not fill its shape " + to_name(shape).str());
    }
    set(name, TensorData(shape, values));
  }

  INGOT_ABI_TAG bool contains(std::string_view name) const { return tensors_.contains(name); }
  INGOT_ABI_TAG std::size_t size() const { return tensors_.size(); }
  /// Iteration gives pairs of a name and a tensor as stored.
  INGOT_ABI_TAG auto begin() const { return tensors_.begin(); }
  INGOT_ABI_TAG auto end() const { return tensors_.end(); }

  /// A weight as stored.
  INGOT_ABI_TAG const TensorData& at(std::string_view name) const {
    const auto found = tensors_.find(name);
    if (found == tensors_.end()) detail::fail(missing(name));
    return found->second;
  }

  /// Why `get`, or for a filter `get_filter`, would fail. Empty if it would not.
  std::string refusal(std::string_view name, const TensorInfo& wanted, bool is_filter) const {
    if (!contains(name)) return missing(name);
    const TensorInfo& stored = at(name).info();
    const bool is_scalar = wanted.shape.rank == 0 && stored.shape == Shape{1};  // Many tools save one so.
    if (is_filter) {
      if (std::string reason = layout_refusal(name, wanted); !reason.empty()) return reason;
    } else if (stored.shape != wanted.shape && !is_scalar) {
      return mismatch(name, wanted, "");
    }
    const bool converts =
        wanted.type == ElementType::f32 &&
        (stored.type == ElementType::f16 || stored.type == ElementType::bf16 || stored.type == ElementType::f64);
    return stored.type == wanted.type || converts ? "" : mismatch(name, wanted, "");
  }

  /// A weight with the wanted type and shape. Values stored as f16, bf16 or f64 convert to f32.
  TensorData get(std::string_view name, const TensorInfo& wanted) const {
    if (const std::string reason = refusal(name, wanted, false); !reason.empty()) detail::fail(reason);
    return converted(at(name), wanted.type).reshaped(wanted.shape);
  }

  /// A convolution filter in the wanted [O, H, W, I] shape, whichever layout it is stored in.
  TensorData get_filter(std::string_view name, const TensorInfo& wanted) const {
    if (const std::string reason = refusal(name, wanted, true); !reason.empty()) detail::fail(reason);
    TensorData filter = converted(at(name), wanted.type);
    if (layout_ != FilterLayout::oihw && filter.shape() == wanted.shape) return filter;
    if (size_of(wanted.type) == 1) return detail::oihw_to_ohwi<std::byte>(filter, wanted.shape);
    return detail::oihw_to_ohwi<float>(filter, wanted.shape);
  }

 private:
  static TensorData converted(const TensorData& stored, ElementType wanted) {
    const ElementType type = stored.info().type;
    if (type == wanted) return stored;
    if (type == ElementType::f16) return detail::widened<Eigen::half>(stored);
    if (type == ElementType::bf16) return detail::widened<Eigen::bfloat16>(stored);
    return detail::widened<double>(stored);
  }

  [[gnu::cold]] std::string layout_refusal(std::string_view name, const TensorInfo& wanted) const {
    const Shape& stored = at(name).shape();
    const Shape& ohwi = wanted.shape;
    const Shape oihw{ohwi[0], ohwi[3], ohwi[1], ohwi[2]};
    const bool fits_ohwi = layout_ != FilterLayout::oihw && stored == ohwi;
    const bool fits_oihw = layout_ != FilterLayout::ohwi && stored == oihw;
    if (fits_ohwi && fits_oihw && ohwi[3] > 1) {
      return detail::joined({"weight '", name, "' is ", to_name(stored).view(),
                             ", which fits both filter layouts; load the weights with FilterLayout::oihw ",
                             "if they come from PyTorch, or with FilterLayout::ohwi"});
    }
    if (fits_ohwi || fits_oihw) return {};
    if (layout_ == FilterLayout::oihw) return mismatch(name, {wanted.type, oihw}, " with FilterLayout::oihw");
    if (layout_ == FilterLayout::ohwi) return mismatch(name, wanted, " with FilterLayout::ohwi");
    return mismatch(name, wanted, detail::joined({", or ", to_name(oihw).view(), " in PyTorch's layout"}));
  }

  INGOT_ABI_TAG [[gnu::cold]] std::string missing(std::string_view name) const {
    if (tensors_.empty()) return detail::joined({"weight '", name, "' is missing: no weights were given"});
    const auto next = tensors_.lower_bound(name);
    const std::string& nearest = next == tensors_.end() ? tensors_.rbegin()->first : next->first;
    return detail::joined(
        {"weight '", name, "' is missing; the ", std::to_string(size()), " given have names such as '", nearest, "'"});
  }

  [[gnu::cold]] std::string mismatch(std::string_view name, const TensorInfo& wanted, std::string_view remark) const {
    return detail::joined({"weight '", name, "' is ", to_name(at(name).info()).view(), ", but the graph needs ",
                           to_name(wanted).view(), remark});
  }

  std::map<std::string, TensorData, std::less<>> tensors_;
  FilterLayout layout_ = FilterLayout::by_shape;
};

}  // namespace ingot
