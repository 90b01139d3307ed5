// Weights by name, converted at look-up to the type and layout that a graph asks for.
#pragma once

#include <algorithm>
#include <functional>
#include <map>
#include <ranges>
#include <string>
#include <string_view>
#include <utility>

#include "ingot/tensor/error.hpp"
#include "ingot/tensor/filter_layout.hpp"
#include "ingot/tensor/halves.hpp"
#include "ingot/tensor/list.hpp"
#include "ingot/tensor/tensor_data.hpp"

namespace ingot {

/// The order of the axes in stored convolution filters.
enum class FilterLayout {
  by_shape,  ///< Whichever order gives the expected shape. It is an error if both do and they differ.
  ohwi,      ///< [output channels, taps..., input channels], as in Ingot and TFLite.
  oihw,      ///< [output channels, input channels, taps...], as in PyTorch and ONNX. Transposed, inputs come first.
};

inline namespace INGOT_ABI {
namespace detail {

template <class Stored>
TensorData widened(const TensorData& stored) {
  TensorData result({ElementType::f32, stored.shape()});
  const auto* values = stored.ref().as<Stored>();
  std::transform(values, values + stored.info().size(), result.output_ref().as(),
                 [](Stored value) { return static_cast<float>(value); });
  stored.drop_pages();
  return result;
}

/// `wanted` is the tensor's own type, or f32 for any of reals.
inline TensorData converted(const TensorData& stored, ElementType wanted) {
  const ElementType type = stored.info().type;
  if (type == wanted) return stored;
  if (type == ElementType::f16) return widened<Float16>(stored);
  if (type == ElementType::bf16) return widened<BrainFloat16>(stored);
  return widened<double>(stored);
}

/// What only a few names have.
struct WeightRemark {
  FilterLayout layout = FilterLayout::by_shape;
  std::string why_unreadable = {};
};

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
  void set(std::string name, TensorData tensor) {
    if (!remarks_.empty()) remarks_.erase(name);
    tensors_.insert_or_assign(std::move(name), std::move(tensor));
  }
  /// Adds a copy of values in memory.
  void set(const std::string& name, const Shape& shape, const std::ranges::sized_range auto& values) {
    if (!detail::within_limits(shape) || std::cmp_not_equal(std::ranges::size(values), shape.size())) {
      detail::fail("weight '" + name + "' has " + detail::decimal(std::ranges::size(values)) +
                   " values, which do not fill its shape " + to_name(shape).str());
    }
    set(name, TensorData(shape, values));
  }

  /// Notes a stored tensor that cannot be read. `reason` follows its name in the error of a graph that asks for it.
  INGOT_ABI_TAG void set_unreadable(const std::string& name, std::string reason) {
    tensors_.erase(name);
    remarks_[name] = {.why_unreadable = std::move(reason)};
  }
  /// Adds all of `more` with a prefix to their names. They keep their `FilterLayout`, and no values are copied.
  INGOT_ABI_TAG void add(const std::string& prefix, const Weights& more) {
    for (const auto& [name, tensor] : more.tensors_) {
      if (contains(prefix + name)) detail::fail(detail::joined({"there are two weights named '", prefix, name, "'"}));
    }
    for (const auto& [name, remark] : more.remarks_) {
      if (!contains(prefix + name)) remarks_[prefix + name] = remark;
    }
    for (const auto& [name, tensor] : more.tensors_) {
      set(prefix + name, tensor);
      const FilterLayout layout = more.layout_of(name);
      if (layout != FilterLayout::by_shape && layout != layout_) remarks_[prefix + name].layout = layout;
    }
  }
  /// Removes a weight, if there is one of this name.
  INGOT_ABI_TAG void erase(const std::string& name) {
    tensors_.erase(name);
    remarks_.erase(name);
  }

  INGOT_ABI_TAG bool contains(std::string_view name) const { return tensors_.contains(name); }
  INGOT_ABI_TAG std::size_t size() const { return tensors_.size(); }
  /// Iteration gives pairs of a name and a tensor as stored.
  INGOT_ABI_TAG auto begin() const { return tensors_.begin(); }
  INGOT_ABI_TAG auto end() const { return tensors_.end(); }

  /// Those of unreadable tensors are included.
  INGOT_ABI_TAG List<std::string_view> names_that_start(std::string_view prefix) const {
    List<std::string_view> names;
    const auto collect = [&](const auto& map) {
      for (auto at = map.lower_bound(prefix); at != map.end() && at->first.starts_with(prefix); ++at) {
        names.push_back(at->first);
      }
    };
    collect(tensors_);
    collect(remarks_);
    return names;
  }

  /// A weight as stored.
  INGOT_ABI_TAG const TensorData& at(std::string_view name) const {
    const auto found = tensors_.find(name);
    if (found == tensors_.end()) detail::fail(missing(name));
    return found->second;
  }

  /// Why `get` would fail. Empty if it would not.
  std::string refusal(std::string_view name, const TensorInfo& wanted) const {
    if (!contains(name)) return missing(name);
    const Shape& stored = at(name).shape();
    const bool is_scalar = wanted.shape.rank == 0 && stored == Shape{1};  // Many tools save one so.
    return stored == wanted.shape || is_scalar ? type_refusal(name, wanted) : mismatch(name, wanted, "");
  }

  /// A weight with the wanted type and shape. Values stored as f16, bf16 or f64 convert to f32.
  TensorData get(std::string_view name, const TensorInfo& wanted) const {
    if (const std::string reason = refusal(name, wanted); !reason.empty()) detail::fail(reason);
    return detail::converted(at(name), wanted.type).reshaped(wanted.shape);
  }

  /// Why `get_filter` would fail. Empty if it would not.
  [[gnu::cold]] std::string filter_refusal(std::string_view name, const TensorInfo& wanted,
                                           int transposed_groups = 0) const {
    if (!contains(name)) return missing(name);
    const Shape& stored = at(name).shape();
    const detail::PyTorchFilter pytorch(wanted.shape, transposed_groups);
    const FilterLayout layout = layout_of(name);
    // Under `oihw` only a 2-D convolution insists on it. Other filters may have been put in Ingot's order for it.
    const bool insists = layout == FilterLayout::oihw && wanted.shape.rank == 4 && transposed_groups == 0;
    const bool fits_own = !insists && stored == wanted.shape;
    const bool fits_pytorch = layout != FilterLayout::ohwi && stored == pytorch.shape();
    if (layout == FilterLayout::by_shape && fits_own && fits_pytorch && !pytorch.has_own_order()) {
      return detail::joined({"weight '", name, "' is ", to_name(stored).view(),
                             ", which fits both filter layouts; load the weights with FilterLayout::oihw ",
                             "if they come from PyTorch, or with FilterLayout::ohwi"});
    }
    if (fits_own || fits_pytorch) return type_refusal(name, wanted);
    if (layout == FilterLayout::oihw) return mismatch(name, {wanted.type, pytorch.shape()}, " with FilterLayout::oihw");
    if (layout == FilterLayout::ohwi) return mismatch(name, wanted, " with FilterLayout::ohwi");
    return mismatch(name, wanted, detail::joined({", or ", to_name(pytorch.shape()).view(), " in PyTorch's layout"}));
  }

  /// A convolution filter in the wanted [O, taps..., I / groups] shape, whichever layout it is stored in.
  /// `transposed_groups` is the number of groups of a transposed convolution, and 0 for an ordinary one.
  TensorData get_filter(std::string_view name, const TensorInfo& wanted, int transposed_groups = 0) const {
    if (const std::string why = filter_refusal(name, wanted, transposed_groups); !why.empty()) detail::fail(why);
    TensorData filter = detail::converted(at(name), wanted.type);
    const detail::PyTorchFilter pytorch(wanted.shape, transposed_groups);
    if (layout_of(name) == FilterLayout::ohwi || filter.shape() != pytorch.shape()) return filter;
    return pytorch.reordered(filter);
  }

 private:
  using Remark = detail::WeightRemark;

  INGOT_ABI_TAG FilterLayout layout_of(std::string_view name) const {
    const auto remark = remarks_.find(name);
    return remark != remarks_.end() ? remark->second.layout : layout_;
  }

  std::string type_refusal(std::string_view name, const TensorInfo& wanted) const {
    const ElementType stored = at(name).info().type;
    const bool converts = wanted.type == ElementType::f32 &&
                          (stored == ElementType::f16 || stored == ElementType::bf16 || stored == ElementType::f64);
    return stored == wanted.type || converts ? "" : mismatch(name, wanted, "");
  }

  INGOT_ABI_TAG [[gnu::cold]] std::string missing(std::string_view name) const {
    if (const auto remark = remarks_.find(name); remark != remarks_.end()) {
      return detail::joined({"weight '", name, "' ", remark->second.why_unreadable});
    }
    if (tensors_.empty()) return detail::joined({"weight '", name, "' is missing: no weights were given"});
    const auto next = tensors_.lower_bound(name);
    const std::string& nearest = next == tensors_.end() ? tensors_.rbegin()->first : next->first;
    return detail::joined(
        {"weight '", name, "' is missing; the ", detail::decimal(size()), " given have names such as '", nearest, "'"});
  }

  [[gnu::cold]] std::string mismatch(std::string_view name, const TensorInfo& wanted, std::string_view remark) const {
    return detail::joined({"weight '", name, "' is ", to_name(at(name).info()).view(), ", but the graph needs ",
                           to_name(wanted).view(), remark});
  }

  std::map<std::string, TensorData, std::less<>> tensors_;
  std::map<std::string, Remark, std::less<>> remarks_;
  FilterLayout layout_ = FilterLayout::by_shape;
};

}  // namespace ingot
