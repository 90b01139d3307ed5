#include "workloads.hpp"

#include <algorithm>
#include <map>
#include <sstream>

#include "models/mobilenet_v2.hpp"
#include "models/resnet.hpp"

ingot::Graph workload(const std::string& name) {
  const std::map<std::string, void (*)(ingot::Builder&)> networks{
      {"mobilenet_v2:1", models::mobilenet_v2<1>},   {"mobilenet_v2:4:160", models::mobilenet_v2<4, 160>},
      {"mobilenet_v2:32", models::mobilenet_v2<32>}, {"resnet18:1", models::resnet18<1>},
      {"resnet34:1", models::resnet34<1>},           {"resnet34:32", models::resnet34<32>},
      {"resnet50:1", models::resnet50<1>},           {"resnet50:4:288", models::resnet50<4, 288>},
      {"resnet50:32", models::resnet50<32>}};
  if (const auto found = networks.find(name); found != networks.end()) return ingot::record(found->second);

  std::string spaced = name;
  std::ranges::replace(spaced, ':', ' ');
  std::istringstream fields(spaced);
  std::string kind;
  int batch = 0;
  int m = 0;
  int k = 0;
  int n = 0;
  if (fields >> kind >> batch >> m >> k >> n && fields.eof() && (kind == "matmul" || kind == "matmul_t")) {
    const bool transposed = kind == "matmul_t";
    ingot::Graph graph;
    const ingot::NodeId left = graph.add_input({.shape = {batch, m, k}});
    const ingot::NodeId right = graph.add_input({.shape = {batch, transposed ? n : k, transposed ? k : n}});
    graph.add_output(graph.add(ingot::MatMul{.transpose_b = transposed}, {left, right}));
    return graph;
  }

  std::string message = "there is no workload '" + name + "'; there are";
  for (const auto& network : networks) message += " " + network.first;
  throw ingot::Error(message + " matmul:BATCH:M:K:N matmul_t:BATCH:M:K:N");
}
