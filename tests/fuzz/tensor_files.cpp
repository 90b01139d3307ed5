// The targets for files of tensors, which become the weights of a network.
#include "ingot/formats/model.hpp"
#include "ingot/formats/npy.hpp"
#include "ingot/formats/safetensors.hpp"
#include "targets.hpp"

namespace {

/// A model whose outputs are its weights. Reals are asked for as f32, and those of four axes as filters.
void construct_from(const ingot::Weights& weights) {
  using namespace ingot;
  Model model{.weights = weights};
  for (const auto& [name, tensor] : weights) {
    TensorInfo info = tensor.info();
    if (is_real(info.type)) info.type = ElementType::f32;
    const bool is_filter = is_real(info.type) && info.shape.rank == 4;
    if (is_filter) info.shape = Transpose{{0, 2, 3, 1}}.permuted(info.shape);
    model.graph.add_output(model.graph.add(Weight{info, is_filter}, {}, name));
  }
  fuzz::construct(model);
}

}  // namespace

void fuzz::npy(std::string_view bytes) {
  const ingot::TensorData array = ingot::load_npy(write_file("array.npy", bytes));
  const std::filesystem::path saved = write_file("saved.npy", "");
  ingot::save_npy(saved, array);
  const ingot::TensorData again = ingot::load_npy(saved);
  if (again.info() != array.info() || !std::ranges::equal(again.bytes(), array.bytes())) std::abort();
  ingot::Weights weights;
  weights.set("array", array);
  construct_from(weights);
}

void fuzz::safetensors(std::string_view bytes) {
  construct_from(ingot::load_safetensors(write_file("weights.safetensors", bytes)));
}
