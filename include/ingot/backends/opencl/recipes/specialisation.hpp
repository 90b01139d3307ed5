// Specialises a kernel's source by putting a layer's shapes in front of it as constants.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "ingot/backends/opencl/kernels/common.hpp"
#include "ingot/backends/opencl/recipes/epilogue.hpp"
#include "ingot/backends/opencl/recipes/recipe.hpp"

namespace ingot::detail::opencl {

/// Collects the constants and arguments of one launch.
class Specialisation {
 public:
  /// The kernel works on vectors of `lanes` floats, in rows of `columns`.
  Specialisation(int items, int lanes, std::int64_t columns, std::vector<Argument> arguments)
      : items_(items), arguments_(std::move(arguments)) {
    define("ITEMS", items).define("LANES", lanes).define("RAGGED", columns % lanes != 0);
  }

  Specialisation& define(std::string_view name, std::string_view value) {
    constants_.append("#define ").append(name).append(" ").append(value).append("\n");
    return *this;
  }
  Specialisation& define(std::string_view name, std::int64_t value) { return define(name, std::to_string(value)); }

  Specialisation& window(const WindowAxis& y, const WindowAxis& x) {
    define("HEIGHT", y.input).define("OUTPUT_HEIGHT", y.output).define("KERNEL_HEIGHT", y.kernel);
    define("STRIDE_Y", y.stride).define("DILATION_Y", y.dilation).define("PAD_TOP", y.before);
    define("WIDTH", x.input).define("OUTPUT_WIDTH", x.output).define("KERNEL_WIDTH", x.kernel);
    return define("STRIDE_X", x.stride).define("DILATION_X", x.dilation).define("PAD_LEFT", x.before);
  }

  /// Adds the chain, over an output with rows of `columns`, and appends its operands to the arguments.
  Specialisation& epilogue(const Chain& chain, int columns) {
    epilogue_ = epilogue_source(chain, columns);
    for (const ChainStep& step : chain.steps) {
      if (step.input >= 0) arguments_.push_back(Argument::input(step.input));
    }
    return *this;
  }

  /// A launch of at least `work_items`, in whole groups.
  Launch launch(std::string kernel, std::initializer_list<std::string_view> sources, std::int64_t work_items) const {
    std::string text = constants_;
    text.append(common_source).append(epilogue_);
    for (const std::string_view source : sources) text.append(source);
    return {
        std::move(kernel), {std::move(text), "-cl-std=CL1.2 -w"}, divide_up(work_items, items_), items_, arguments_};
  }

 private:
  int items_;
  std::vector<Argument> arguments_;
  std::string constants_;
  std::string epilogue_;
};

}  // namespace ingot::detail::opencl
