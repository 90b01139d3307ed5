// The launch of a pooling layer.
#pragma once

#include "ingot/backends/opencl/kernels/pool.hpp"
#include "ingot/backends/opencl/lowering/lines.hpp"
#include "ingot/backends/opencl/lowering/specialisation.hpp"
#include "ingot/layers/pool2d.hpp"

namespace ingot::inline INGOT_ABI::detail::opencl {

class PoolKernel {
 public:
  PoolKernel(const Pool2d& pool, const SlidingWindow& window, const Chain& chain, const Limits& limits) {
    const auto& [y, x] = window;
    const Amount& channels = chain.output[3];
    const int lanes = lanes_dividing({channels});
    const Amount windows = chain.output.size() / lanes;
    const int taps = y.kernel * x.kernel;
    const int items = reducing_group_size(taps, limits);
    const int slices = taps < 25 ? 1 : slices_for(usual(windows), taps, items, limits);
    const bool overlaps = x.kernel == 1 && y.dilation == 1 && y.kernel >= 4 * y.stride && y.kernel <= 64;
    const int run = overlaps && slices == 1 && usual(windows) >= std::int64_t{2048} * limits.compute_units ? 4 : 1;
    work_items_ = chain.output[0] * quotient_up(y.output, run) * chain.output.size_from(2) / lanes * slices;
    kernel = Specialisation(items, lanes, channels, {chain.result, chain.input(0)});
    kernel.window(window)
        .define("IMAGES", chain.output[0])
        .define("CHANNELS", channels)
        .define("SLICES", slices)
        .define("RUN", run);
    kernel.define("AVERAGE", pool.pooling == Pooling::average).define("COUNT_PADDING", pool.count_padding);
    kernel.define("LONG_SUMS", pool.pooling == Pooling::average && is_long_sum(taps / slices));
    kernel.define("PADDED_HEIGHT", y.before + y.input + y.after).define("PADDED_WIDTH", x.before + x.input + x.after);
    kernel.epilogue(chain, channels);
  }

  Launch launch() const { return kernel.launch("pool", {pool_source}, work_items_); }

  Specialisation kernel{1, 1, 1, {}};

 private:
  Amount work_items_ = 0;
};

/// Along the width into scratch memory, and then along the height. The first pass sees each row as an upright image.
inline LaunchPlan separated_pool_launches(const Pool2d& pool, const SlidingWindow& window, Chain chain,
                                          const Limits& limits) {
  const auto& [y, x] = window;
  const OpenShape between{chain.output[0] * y.input, x.output, 1, chain.output[3]};
  const Chain first{.output = between, .result = Argument::scratch(), .inputs = {chain.input(0)}};
  chain.inputs[0] = first.result;
  return {{PoolKernel(pool, {x, {}}, first, limits).launch(),
           PoolKernel(pool, {y, {x.output, x.output}}, chain, limits).launch()},
          between.size()};
}

inline LaunchPlan launches_of(const Pool2d& pool, const Chain& chain, const Limits& limits) {
  const Reduce reduce{pool.pooling == Pooling::average ? Reduction::mean : Reduction::max, {1, 2}, true};
  if (chain.amount(pool.kernel.height).is_open() || chain.amount(pool.kernel.width).is_open())
    return launches_of(reduce, chain, limits);
  const SlidingWindow window = window_of(pool, chain.shape(0), chain.output);
  const auto is_whole = [](const SlidingAxis& axis) {
    return axis.input == axis.kernel && axis.output == 1 && axis.dilation == 1 && axis.before == 0;
  };
  if (is_whole(window.y) && is_whole(window.x) && is_long_line(chain.shape(0).size(1, 3).fixed(), false))
    return launches_of(reduce, chain, limits);
  // Large windows that overlap take far fewer reads in two passes, if the work is worth a second launch.
  const WindowAxis y = window.y.usual_axis();
  const auto rows = static_cast<double>(usual(chain.output[0] * chain.output.size_from(2)));
  const double whole = rows * y.output * y.kernel * window.x.kernel;
  const double separated = rows * (1.0 * y.input * window.x.kernel + 1.0 * y.output * y.kernel);
  if (!chain.integer && whole > 3 * separated && whole > 0x1p17 * limits.compute_units &&
      rows * y.input <= max_elements) {
    return separated_pool_launches(pool, window, chain, limits);
  }
  return {{PoolKernel(pool, window, chain, limits).launch()}};
}

}  // namespace ingot::inline INGOT_ABI::detail::opencl
