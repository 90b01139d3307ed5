// BERT's encoder, ViT and ConvNeXt, with the weight names of transformers_peer.py and of torchvision.
#pragma once

#include <cmath>
#include <string>

#include "ingot/graph/composites/norms.hpp"
#include "ingot/graph/value.hpp"

/// Records one of the networks. Q, K and V are three layers, as a model's file has them.
class Transformers {
 public:
  static ingot::Graph bert(ingot::Extent batch, ingot::Extent tokens, int width, int heads) {
    Transformers net;
    Id x = net.graph_.add_input({.shape = {batch, tokens, width}});
    for (int i = 0; i < layers; ++i) {
      const std::string name = "blocks." + std::to_string(i) + ".";
      x = net.norm(net.add(x, net.attend(x, heads, name)), name + "norm1");
      x = net.norm(net.add(x, net.feed_forward(x, name + "expand", name + "reduce")), name + "norm2");
    }
    return net.finish(x);
  }

  static ingot::Graph vit(ingot::Extent batch, int resolution) {
    constexpr int width = 768;
    Transformers net;
    ingot::Graph& graph = net.graph_;
    Id x = net.patches(graph.add_input({.shape = {batch, resolution, resolution, 3}}), width, 16, "patches");
    batch = graph.shape(x).at(0);
    x = graph.add(ingot::Reshape{{batch, graph.shape(x)[1] * graph.shape(x)[2], width}}, {x});
    const Id token = graph.add(ingot::Broadcast{{batch, 1, width}}, {net.weight({1, 1, width}, "token")});
    x = graph.add(ingot::Concat{1}, {token, x});
    x = net.add(x, net.weight({graph.shape(x)[1], width}, "positions"));
    for (int i = 0; i < layers; ++i) {
      const std::string name = "blocks." + std::to_string(i) + ".";
      x = net.add(x, net.attend(net.norm(x, name + "norm1"), 12, name));
      x = net.add(x, net.feed_forward(net.norm(x, name + "norm2"), name + "expand", name + "reduce"));
    }
    x = net.norm(x, "norm");
    return net.finish(net.dense(ingot::Value{&graph, x}.part(1, 0, 1).id, 1000, "head"));
  }

  static ingot::Graph convnext_tiny(ingot::Extent batch, ingot::Extent resolution) {
    constexpr float epsilon = 1e-6F;
    Transformers net;
    ingot::Graph& graph = net.graph_;
    Id x = graph.add_input({.shape = {batch, resolution, resolution, 3}});
    for (int stage = 0, width = 96; stage < 4; ++stage, width *= 2) {
      const std::string before = "features." + std::to_string(2 * stage) + ".";
      x = stage == 0 ? net.norm(net.patches(x, width, 4, before + "0"), before + "1", epsilon)
                     : net.patches(net.norm(x, before + "0", epsilon), width, 2, before + "1");
      for (int i = 0; i < (stage == 2 ? 9 : 3); ++i) {
        const std::string name = "features." + std::to_string(2 * stage + 1) + "." + std::to_string(i) + ".";
        const ingot::Conv2d depthwise{.filters = width, .kernel = 7, .padding = 3, .groups = width};
        Id y = net.norm(graph.add_with_weights(depthwise, x, (name + "block.0").c_str()), name + "block.2", epsilon);
        y = net.feed_forward(y, name + "block.3", name + "block.5");
        x = net.add(x,
                    graph.add(ingot::Elementwise{ingot::Op::multiply}, {y, net.weight({width}, name + "layer_scale")}));
      }
    }
    x = graph.add(ingot::Reduce{ingot::Reduction::mean, {1, 2}, false}, {x});
    return net.finish(net.dense(net.norm(x, "classifier.0", epsilon), 1000, "classifier.2"));
  }

 private:
  using Id = ingot::NodeId;
  static constexpr int layers = 12;

  Id weight(const ingot::Shape& shape, const std::string& name) {
    return graph_.add(ingot::Weight{{.shape = shape}}, {}, name.c_str());
  }
  Id add(Id a, Id b) { return graph_.add(ingot::Elementwise{ingot::Op::add}, {a, b}); }
  Id dense(Id x, int units, const std::string& name) {
    return graph_.add_with_weights(ingot::Dense{units}, x, name.c_str());
  }
  Id norm(Id x, const std::string& name, float epsilon = 1e-5F) {
    return graph_.add_with_weights(ingot::LayerNorm{epsilon}, x, name.c_str());
  }
  Id patches(Id x, int filters, int size, const std::string& name) {
    return graph_.add_with_weights(ingot::Conv2d{.filters = filters, .kernel = size, .stride = size}, x, name.c_str());
  }

  Id feed_forward(Id x, const std::string& first, const std::string& second) {
    const int width = graph_.shape(x)[-1];
    return dense(graph_.add(ingot::Elementwise{ingot::Op::gelu}, {dense(x, 4 * width, first)}), width, second);
  }

  Id attend(Id x, int heads, const std::string& name) {
    const ingot::Shape shape = graph_.shape(x);
    const int size = shape[2] / heads;
    const ingot::Transpose swap{{0, 2, 1, 3}};
    const auto project = [&](const char* part) {
      return graph_.add(swap, {graph_.add(ingot::Reshape{{shape.at(0), shape.at(1), heads, size}},
                                          {dense(x, shape[2], name + part)})});
    };
    Id y = graph_.add(ingot::MatMul{.transpose_b = true}, {project("query"), project("key")});
    y = graph_.add(ingot::Elementwise{ingot::Op::multiply},
                   {y, graph_.add(ingot::Fill{.value = 1 / std::sqrt(size)}, {})});
    y = graph_.add(ingot::MatMul{},
                   {graph_.add(ingot::Softmax{}, {y}, (name + "attention").c_str()), project("value")});
    return dense(graph_.add(ingot::Reshape{shape}, {graph_.add(swap, {y})}), shape[2], name + "output");
  }

  ingot::Graph finish(Id output) {
    graph_.add_output(output);
    return graph_;
  }

  ingot::Graph graph_;
};
