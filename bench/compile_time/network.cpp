// A user's whole program for one network: ResNet-18, or one with INGOT_BENCH_BLOCKS blocks in its four stages.
#include "ingot/formats/npy.hpp"
#include "ingot/ingot.hpp"
#include "models/resnet.hpp"

#if defined(INGOT_BENCH_BLOCKS)
// Each block has seven layers and ten weights. The stem, shortcuts and head add 13 layers.
constexpr void model(ingot::Builder& graph) {
  models::resnet<models::Block::basic, 1, 224>(graph, {INGOT_BENCH_BLOCKS});
}
#else
constexpr auto model = models::resnet18<>;
#endif

int main() {
  ingot::Network<model, ingot::Cpu<>> net(ingot::load_npy_folder("weights"));
  const ingot::TensorData image = ingot::load_npy("input.npy");
  net.bind_input<0>(image.values());
  net.run();
  ingot::save_npy("output.npy", net.output<0>());
}
