// A user's whole program for one network: ResNet-18, or with INGOT_BENCH_DEEP one of 1,500 layers.
#include "ingot/formats/npy.hpp"
#include "ingot/ingot.hpp"
#include "models/resnet.hpp"

#if defined(INGOT_BENCH_DEEP)
// Each of the 213 blocks has seven layers, not counting weights. The stem, shortcuts and head add 13 more.
constexpr void model(ingot::Builder& graph) { models::resnet<models::Block::basic, 1, 224>(graph, {53, 53, 54, 53}); }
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
