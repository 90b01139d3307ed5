#include "workloads.hpp"

#include <algorithm>
#include <map>
#include <sstream>
#include <vector>

#include "decoder.hpp"
#include "layers.hpp"
#include "models/mobilenet_v2.hpp"
#include "models/resnet.hpp"
#include "transformers.hpp"

ingot::Graph workload(const std::string& name, bool is_open) {
  const std::map<std::string, void (*)(ingot::Builder&)> networks{
      {"mobilenet_v2:1", models::mobilenet_v2<1>},   {"mobilenet_v2:4:160", models::mobilenet_v2<4, 160>},
      {"mobilenet_v2:32", models::mobilenet_v2<32>}, {"resnet18:1", models::resnet18<1>},
      {"resnet34:1", models::resnet34<1>},           {"resnet34:32", models::resnet34<32>},
      {"resnet50:1", models::resnet50<1>},           {"resnet50:4:288", models::resnet50<4, 288>},
      {"resnet50:32", models::resnet50<32>}};
  if (const auto found = networks.find(name); found != networks.end() && !is_open) return ingot::record(found->second);

  std::string spaced = name;
  std::ranges::replace(spaced, ':', ' ');
  std::istringstream fields(spaced);
  std::string kind;
  fields >> kind;
  std::vector<int> sizes;
  for (int size = 0; fields >> size && size >= (kind == "decoder" ? 0 : 1);) sizes.push_back(size);
  const auto is = [&](const char* wanted, std::size_t count) {
    return fields.eof() && kind == wanted && sizes.size() == count;
  };
  const auto extent = [&](int size) { return is_open ? ingot::up_to(2 * size) : ingot::Extent(size); };
  if (is("bert", 2)) return Transformers::bert(extent(sizes[0]), extent(sizes[1]), 768, 12);
  if (is("bert", 4)) return Transformers::bert(extent(sizes[0]), extent(sizes[1]), sizes[2], sizes[3]);
  if (is("vit", 1)) return Transformers::vit(extent(sizes[0]), 224);
  if (is("convnext_tiny", 1)) return Transformers::convnext_tiny(extent(sizes[0]), extent(224));
  if (is("decoder", 2)) return decoder_step(extent(sizes[0]), sizes[0] + sizes[1], 9);
  if (is("decoder", 3)) return decoder_step(extent(sizes[0]), sizes[0] + sizes[1], sizes[2]);
  if (is_open) throw ingot::Error("only bert, vit, convnext_tiny and decoder have a form with open extents");
  if (is("matmul", 4) || is("matmul_t", 4))
    return matmul_layer(sizes[0], sizes[1], sizes[2], sizes[3], kind == "matmul_t");
  if (is("conv", 5)) return conv_layer(sizes[0], sizes[1], sizes[2], sizes[3], sizes[4]);
  if (is("max_pool", 4)) return max_pool_layer(sizes[0], sizes[1], sizes[2], sizes[3]);
  if (is("attention", 5)) return attention_layer(sizes[0], sizes[1], sizes[2], sizes[3], sizes[4], false);
  if (is("causal", 4)) return attention_layer(sizes[0], sizes[1], sizes[2], sizes[2], sizes[3], true);

  std::string message = "there is no workload '" + name + "'; there are";
  for (const auto& network : networks) message += " " + network.first;
  throw ingot::Error(message +
                     " bert:BATCH:TOKENS[:WIDTH:HEADS] vit:BATCH convnext_tiny:BATCH decoder:TOKENS:EARLIER[:HEADS]"
                     " matmul:BATCH:M:K:N matmul_t:BATCH:M:K:N conv:BATCH:SIDE:CHANNELS:KERNEL:GROUPS"
                     " max_pool:BATCH:SIDE:CHANNELS:KERNEL attention:BATCH:HEADS:QUERIES:KEYS:SIZE"
                     " causal:BATCH:HEADS:TOKENS:SIZE");
}
