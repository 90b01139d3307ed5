// The layers that a list of samples leaves out, so that a new one needs no line in such a list.
#pragma once

#include <cstddef>
#include <set>
#include <type_traits>
#include <utility>
#include <vector>

#include "ingot/layers/layer.hpp"

namespace cli {

/// A layer with its default attributes. It is given square matrices, and needs a sample of its own if it refuses them.
struct DefaultLayer {
  ingot::Layer layer = {};
  int inputs = 0;
};

/// Every kind of layer whose index is not among `listed`, but for those that only the optimizer or a user's code makes.
inline std::vector<DefaultLayer> layers_other_than(const std::set<std::size_t>& listed) {
  using ingot::Layer;
  std::vector<DefaultLayer> others;
  const auto add = [&]<class L>(const L& layer) {
    if constexpr (!requires { L::is_fused; } && !std::is_same_v<L, ingot::Custom> &&
                  !std::is_same_v<L, ingot::LatestSteps>) {
      constexpr std::size_t index = Layer::index_of<L>;
      if (!listed.contains(index)) others.push_back({layer, layer.arity()});
    }
  };
  [&]<std::size_t... I>(std::index_sequence<I...>) {
    (add(Layer::At<I>{}), ...);
  }(std::make_index_sequence<Layer::size>{});
  return others;
}

}  // namespace cli
