// A transposed convolution as an ordinary one, whose filters make each phase of the stride, and then an interleaving.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "ingot/backends/opencl/kernels/resampling.hpp"
#include "ingot/backends/opencl/recipes/product.hpp"
#include "ingot/layers/transposed_conv2d.hpp"

namespace ingot::detail::opencl {

/// Before cropping, output `cell * stride + phase` reads input `cell - j` through position `j * stride + phase` of the
/// dilated filter. `axis` is of the transposed window, whose input is the layer's output.
constexpr WindowAxis phase_axis(const WindowAxis& axis) {
  const int taps = divide_up(axis.span(), axis.stride);
  return {.input = axis.output,
          .output = divide_up(axis.before + axis.input, axis.stride),
          .kernel = taps,
          .before = taps - 1};
}

/// Whether the phases and their filters stay within the limit on a tensor's size.
constexpr bool phases_fit(const TransposedConv2d& conv, const Shape& image) {
  const auto [rows, columns] = conv.window(image);
  const WindowAxis y = phase_axis(rows);
  const WindowAxis x = phase_axis(columns);
  return within_limits({image[0], y.output, x.output, rows.stride, columns.stride, conv.filters}) &&
         within_limits({image[3] / conv.groups, y.kernel, x.kernel, rows.stride, columns.stride, conv.filters});
}

constexpr Problem phase_problem(const TransposedConv2d& conv, const Shape& image) {
  const auto [rows, columns] = conv.window(image);
  return convolution_problem(image[0], phase_axis(rows), phase_axis(columns), image[3],
                             conv.filters * rows.stride * columns.stride, conv.groups);
}

/// [O, KH, KW, I] to [groups, stride y, stride x, O / groups, taps y, taps x, I].
inline std::vector<float> phase_filter(const TransposedConv2d& conv, const Problem& problem, const float* filter) {
  std::vector<float> phases(right_size(problem));
  const std::size_t group_filters = conv.filters / conv.groups;
  const auto [stride_y, stride_x] = conv.stride;
  for (std::size_t output = 0; output < static_cast<std::size_t>(conv.filters); ++output) {
    for (int tap = 0; tap < conv.kernel.height * conv.kernel.width; ++tap, filter += problem.channels()) {
      const int y = tap / conv.kernel.width * conv.dilation.height;
      const int x = tap % conv.kernel.width * conv.dilation.width;
      const std::size_t phase = (output / group_filters * stride_y + y % stride_y) * stride_x + x % stride_x;
      const std::size_t row = phase * group_filters + output % group_filters;
      const std::size_t place = problem.taps() - 1 - (y / stride_y * problem.x.kernel + x / stride_x);
      std::copy_n(filter, problem.channels(), &phases[row * problem.depth + place * problem.channels()]);
    }
  }
  return phases;
}

inline Recipe transposed_convolution_recipe(const TransposedConv2d& conv, const Shape& image, const Configuration& c,
                                            const Limits& limits, const Chain& chain, const float* filter) {
  const Problem problem = phase_problem(conv, image);
  Recipe recipe = product_recipe(problem, c, limits, {}, phase_filter(conv, problem, filter).data());
  const Argument phases = Argument::scratch(round_up(recipe.scratch_floats, 32));
  recipe.launches.back().arguments.front() = phases;
  recipe.scratch_floats = phases.index + problem.output_size();

  auto [y, x] = conv.window(image);
  y = {.input = problem.y.output, .output = y.input, .stride = y.stride, .before = y.before};
  x = {.input = problem.x.output, .output = x.input, .stride = x.stride, .before = x.before};
  const int lanes = lanes_dividing(conv.filters / conv.groups);
  Specialisation kernel(plain_group_size(limits), lanes, conv.filters, {Argument::output(), phases});
  kernel.window(y, x).define("IMAGES", image[0]).define("CHANNELS", conv.filters);
  kernel.define("GROUP_CHANNELS", conv.filters / conv.groups).epilogue(chain, conv.filters);
  recipe.launches.push_back(kernel.launch("interleave", {interleave_source}, chain.output.size() / lanes));
  return recipe;
}

}  // namespace ingot::detail::opencl
