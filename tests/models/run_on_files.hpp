// Runs a compiled model on .npy files, as `ingot run` does.
#pragma once

#include <algorithm>
#include <filesystem>
#include <string>
#include <utility>
#include <vector>

#include "ingot/ingot.hpp"

namespace testing {

template <class View>
void load_into(const View& view, const std::string& file) {
  const ingot::TensorData tensor = ingot::load_npy(file);
  if (tensor.shape() != view.shape()) throw ingot::Error(file + " has another shape than its input");
  std::ranges::copy(tensor.values<std::remove_reference_t<decltype(*view.data())>>(), view.begin());
}

template <auto Graph, auto LoadWeights>
void run_on_files(const std::filesystem::path& results, const std::vector<std::string>& inputs) {
  using Net = ingot::Network<Graph, ingot::Cpu<>>;
  Net net(LoadWeights());
  [&]<int... I>(std::integer_sequence<int, I...>) {
    (load_into(net.template input<I>(), inputs.at(I)), ...);
  }(std::make_integer_sequence<int, Net::plan.graph.input_count()>{});
  if (net.run() != ingot::Status::ok) throw ingot::Error("the network refused its inputs");
  [&]<int... I>(std::integer_sequence<int, I...>) {
    (ingot::save_npy(results / ("output_" + std::to_string(I) + ".npy"), net.template output<I>()), ...);
  }(std::make_integer_sequence<int, Net::plan.graph.output_count()>{});
}

}  // namespace testing
