// 1-D and 3-D convolutions and their transposes, as 2-D ones.
#pragma once

#include "ingot/graph/composites/extra_axis.hpp"

namespace ingot::inline INGOT_ABI {
namespace detail {

template <class Planar>
constexpr Value convolve_row(const Planar& planar, Values inputs) {
  const Value image = as_row(inputs[0]);
  const Value filter = as_row(inputs[1]);
  return from_row(planar.bias ? image.then(planar, filter, inputs[2]) : image.then(planar, filter));
}

/// The 2-D layer on each plane of a volume, with one tap of the filter's depth. The bias goes with the first.
template <class Planar>
constexpr Value convolve_planes(Planar planar, Value volume, Values inputs, int tap, bool with_bias) {
  const Value filter = inputs[1].part(1, tap, 1).reshaped(spliced(inputs[1].shape(), 1, 2));
  const Value planes = as_planes(volume);
  planar.bias = with_bias;
  return with_bias ? planes.then(planar, filter, inputs[2]) : planes.then(planar, filter);
}

/// Each tap along the depth becomes several nodes.
constexpr const char* check_convolution3d(const auto& layer, InputInfos inputs) {
  if (layer.depth.kernel > 1024) return "the kernel may have at most 1,024 taps along the depth";
  return check_volume(layer.along_depth(), layer.planar, inputs);
}

template <class Planar>
constexpr Parameters volume_parameters(const Planar& planar, const DepthWindow& depth, const Shape& volume) {
  Parameters all = planar.parameters(spliced(volume, 0, 1));
  all.items[0].shape = spliced(all.items[0].shape, 1, 1, {depth.kernel});
  return all;
}

template <class Planar>
constexpr Parameters row_parameters(const Planar& planar, const Shape& sequence) {
  Parameters all = planar.parameters(as_row(sequence));
  all.items[0].shape = spliced(all.items[0].shape, 1, 2);
  return all;
}

}  // namespace detail

/// Inputs: the sequence [N, L, I], the filter [O, K, I / groups] and, with `bias`, the bias [O].
struct Conv1d {
  int filters = 0;
  int kernel = 1;
  int stride = 1;
  int dilation = 1;
  Padding1d padding = {};
  int groups = 1;
  bool bias = true;

  constexpr const char* kind() const { return "conv1d"; }
  constexpr int arity() const { return 1; }
  constexpr Conv2d planar() const {
    return {filters, {1, kernel}, {1, stride}, {1, dilation}, padding.as_columns(), groups, bias};
  }
  constexpr Parameters parameters(const Shape& sequence) const { return detail::row_parameters(planar(), sequence); }
  constexpr const char* check(InputInfos inputs) const {
    const Shape& sequence = inputs[0].shape;
    return sequence.rank != 3 ? detail::not_a_sequence
                              : detail::check_on(planar(), detail::as_row(sequence), inputs.pool);
  }
  constexpr Value expand(Values inputs) const { return detail::convolve_row(planar(), inputs); }
};

/// Inputs: as for `Conv1d`. See `TransposedConv2d`.
struct TransposedConv1d {
  int filters = 0;
  int kernel = 1;
  int stride = 1;
  int dilation = 1;
  Padding1d padding = {};
  int output_padding = 0;
  int groups = 1;
  bool bias = true;

  constexpr const char* kind() const { return "transposed_conv1d"; }
  constexpr int arity() const { return 1; }
  constexpr TransposedConv2d planar() const {
    return {filters, {1, kernel}, {1, stride}, {1, dilation}, padding.as_columns(), {0, output_padding}, groups, bias};
  }
  constexpr Parameters parameters(const Shape& sequence) const { return detail::row_parameters(planar(), sequence); }
  constexpr const char* check(InputInfos inputs) const {
    const Shape& sequence = inputs[0].shape;
    return sequence.rank != 3 ? detail::not_a_sequence
                              : detail::check_on(planar(), detail::as_row(sequence), inputs.pool);
  }
  constexpr Value expand(Values inputs) const { return detail::convolve_row(planar(), inputs); }
};

/// Inputs: the volume [N, D, H, W, I], the filter [O, KD, KH, KW, I / groups] and any bias [O].
///
/// It is recorded as a sum of 2-D convolutions, one for each tap in depth.
struct Conv3d {
  Conv2d planar = {};
  DepthWindow depth = {};

  constexpr const char* kind() const { return "conv3d"; }
  constexpr int arity() const { return 1; }
  constexpr Conv2d along_depth() const {
    return {1, {depth.kernel, 1}, {depth.stride, 1}, {depth.dilation, 1}, depth.padding.as_rows()};
  }
  constexpr Parameters parameters(const Shape& volume) const {
    return detail::volume_parameters(planar, depth, volume);
  }
  constexpr const char* check(InputInfos inputs) const { return detail::check_convolution3d(*this, inputs); }
  constexpr Value expand(Values inputs) const {
    const Value volume = inputs[0];
    const Padding1d& padding = depth.padding;
    const Amount total =
        padding.keeps_size ? detail::padding_to_keep_size(volume.extent(1), depth) : padding.before + padding.after;
    const Amount before = padding.keeps_size ? total / 2 : padding.before;
    const Amount outputs = detail::output_along(volume.extent(1), depth.kernel, depth.stride, depth.dilation,
                                                padding.before, padding.after, padding.keeps_size, false);
    const Value padded = volume.padded(1, before, total - before);
    Value sum;
    for (int tap = 0; tap < depth.kernel; ++tap) {
      const Value planes = padded.part(1, tap * depth.dilation, outputs, depth.stride);
      const Value term = detail::convolve_planes(planar, planes, inputs, tap, planar.bias && tap == 0);
      sum = tap == 0 ? term : sum + term;
    }
    return sum.reshaped(detail::spliced(sum.shape(), 0, 1, {volume.extent(0), outputs}));
  }
};

/// Inputs: as for `Conv3d`. See `TransposedConv2d`.
struct TransposedConv3d {
  TransposedConv2d planar = {};
  DepthWindow depth = {};

  constexpr const char* kind() const { return "transposed_conv3d"; }
  constexpr int arity() const { return 1; }
  constexpr TransposedConv2d along_depth() const {
    return {1,
            {depth.kernel, 1},
            {depth.stride, 1},
            {depth.dilation, 1},
            depth.padding.as_rows(),
            {depth.output_padding, 0}};
  }
  constexpr Parameters parameters(const Shape& volume) const {
    return detail::volume_parameters(planar, depth, volume);
  }
  constexpr const char* check(InputInfos inputs) const { return detail::check_convolution3d(*this, inputs); }
  constexpr Value expand(Values inputs) const {
    const Value volume = inputs[0];
    const WindowAxis axis = along_depth().of_one_pixel().rows;
    const Amount spread = volume.extent(1) * axis.stride;
    const int overhang = std::max(axis.span() - 1, axis.before + axis.input - axis.stride);
    Value sum;
    for (int tap = 0; tap < axis.kernel; ++tap) {
      const Value planes = detail::convolve_planes(planar, inputs[0], inputs, tap, false);
      const int start = tap * axis.dilation;
      const Value term = planes.reshaped({planes.extent(0), 1, planes.count(1, 4)})
                             .padded(1, 0, axis.stride - 1)
                             .reshaped(detail::spliced(planes.shape(), 0, 1, {volume.extent(0), spread}))
                             .padded(1, start, overhang - start);
      sum = tap == 0 ? term : sum + term;
    }
    sum = sum.part(1, axis.before, spread + axis.input - axis.stride);
    return planar.bias ? sum + inputs[2] : sum;
  }
};

}  // namespace ingot::inline INGOT_ABI
