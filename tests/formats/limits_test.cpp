// Small files that ask for too much, and large ones that must still be read.
#include <cstdio>
#include <ctime>
#include <string>

#include "files.hpp"
#include "ingot/formats/tosa/encoder.hpp"
#include "onnx_writer.hpp"
#include "readers.hpp"
#include "tflite_writer.hpp"

namespace limits_test {

using namespace onnx_writer;
using compiled::read_onnx;

/// `chain`: each node reads the one before. `fan`: each reads the input, and one joins them all. `weights`: a chain
/// with a weight for each node. `ports`: each node has an input and an output of its own. `refused`: each node is
/// another unknown operator.
enum class Form { chain, fan, weights, ports, refused };

std::string name_at(const char* stem, int index) { return stem + std::to_string(index); }

std::string large_onnx(Form form, int count) {
  OnnxGraph graph;
  graph.input("v0", {4});
  Names all;
  for (int i = 0; i < count; ++i) {
    const std::string own = name_at("w", i);
    if (form == Form::weights) graph.weight(own, {4}, {1, 2, 3, 4});
    if (form == Form::ports) graph.input(own, {4}).output(name_at("v", i + 1));
    const std::string first = name_at("v", form == Form::fan ? 0 : i);
    graph.add(form == Form::refused ? name_at("Odd", i) : "Mul",
              {first, form == Form::weights || form == Form::ports ? own : first},
              all.emplace_back(name_at("v", i + 1)));
  }
  if (form == Form::fan) graph.add("Concat", all, "y", {integer("axis", 0)});
  return graph.output(form == Form::fan ? "y" : all.back()).model();
}

std::string large_tflite(Form form, int count) {
  using tflite_writer::code;
  tflite_writer::Subgraph graph;
  tflite_writer::Signature signature;
  tflite_writer::Indices all{graph.input({4})};
  for (int i = 0; i < count; ++i) {
    const int first = form == Form::fan ? all.front() : all.back();
    int second = first;
    if (form == Form::weights) second = graph.constant({{4}, Floats{1, 2, 3, 4}});
    if (form == Form::ports) second = signature.inputs[name_at("in", i)] = graph.input({4});
    all.push_back(graph.apply(form == Form::refused ? 1000 + i : code("MUL"), {first, second}));
    if (form == Form::ports) graph.outputs.push_back(signature.outputs[name_at("out", i)] = all.back());
  }
  graph.outputs.push_back(form == Form::fan ? graph.apply(code("CONCATENATION"), all) : all.back());
  return tflite_writer::write({graph}, {signature});
}

std::string large_tosa(Form form, int count) {
  using ingot::detail::tosa::Code;
  ingot::detail::tosa::Block block;
  const auto add = [&](int extent, const ingot::TensorData& values = {}) {
    const int id = static_cast<int>(block.tensors.size());
    block.tensors.push_back({name_at("t", id), {ingot::ElementType::f32, {extent}}, values});
    return id;
  };
  std::vector<int> all = block.inputs = {add(4)};
  for (int i = 0; i < count; ++i) {
    const int first = form == Form::fan ? all.front() : all.back();
    int second = first;
    if (form == Form::weights) second = add(4, {{4}, Floats{1, 2, 3, 4}});
    if (form == Form::ports) second = block.inputs.emplace_back(add(4));
    const Code code = form == Form::refused ? static_cast<Code>(1024 + 256 * i) : Code::add;
    block.operations.push_back({code, {first, second}, {all.emplace_back(add(4))}});
    if (form == Form::ports) block.outputs.push_back(all.back());
  }
  if (form == Form::fan) block.operations.push_back({Code::concat, all, {add(-1)}});
  block.outputs.push_back(block.operations.back().outputs[0]);
  return encode(block);
}

ingot::Model load(const std::filesystem::path& path) { return compiled::load_model(path); }

/// A model whose output is reshaped to `list`, which `graph` computes.
std::string reshaping_by(OnnxGraph graph, const std::string& list) {
  return graph.input("x", {1}).add("Reshape", {"x", list}, "y").output("y").model();
}

TEST_CASE("print the processor time to import 1,000 and 10,000 nodes", "[.scaling]") {
  const TemporaryFolder folder;
  for (const auto& [format, make] :
       {std::pair{"ONNX", &large_onnx}, {"TFLite", &large_tflite}, {"TOSA", &large_tosa}}) {
    for (int form = 0; const char* title : {"chain", "fan", "weights", "ports", "refused"}) {
      std::printf("%-7s%-8s", format, title);
      for (const int count : {1000, 10000}) {
        const std::filesystem::path path = folder.write("model", make(static_cast<Form>(form), count));
        double best = 1e9;
        for (int round = 0; round < 3; ++round) {
          const std::clock_t start = std::clock();
          if (static_cast<Form>(form) == Form::refused) {
            CHECK_THROWS_WITH(load(path), contains(std::to_string(count) + " nodes"));
          } else {
            CHECK(load(path).graph.size() > count);
          }
          best = std::min(best, 1e3 * static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC);
        }
        std::printf("%9.1f ms", best);
      }
      std::printf("\n");
      ++form;
    }
  }
}

TEST_CASE("a TFLite signature may name thousands of ports") {
  const ingot::Graph graph = compiled::read_tflite(large_tflite(Form::ports, 1100)).graph;
  CHECK(graph.find(graph.inputs, "in1099") == 1100);
  CHECK(graph.find(graph.outputs, "out1099") == 1099);
}

TEST_CASE("a long list of faults or inputs is cut short") {
  OnnxGraph graph = OnnxGraph().input("x", {2}).output("y");
  for (int i = 0; i < 25; ++i) graph.add("Det", {"x"}, name_at("d", i));
  graph.input("z", {2, 2}).add("Einsum", Names(30, "x"), "y", {text("equation", "i")});
  CHECK_THROWS_WITH(read_onnx(graph.model()), contains("'d19' and 5 more") && contains("f32[2] and 14 more"));
}

TEST_CASE("a name past the limit is refused in each format") {
  const std::string name(ingot::detail::max_name_bytes + 1, 'n');
  const auto is_refused = contains("limit of 65536 bytes in a name");
  CHECK_THROWS_WITH(read_onnx(OnnxGraph().input(name, {1}).output(name).model()), is_refused);
  CHECK_THROWS_WITH(read_onnx(OnnxGraph().input("x", {1}).add("Neg", {"x"}, name).output("x").model()), is_refused);
  CHECK_THROWS_WITH(compiled::read_tflite(tflite_writer::write({{.tensors = {{name}}}})), is_refused);
  CHECK_THAT(refusal(load, encode(ingot::detail::tosa::Block{.tensors = {{name}}})), is_refused);
  const std::string longest = name.substr(1);
  CHECK(read_onnx(OnnxGraph().input(longest, {1}).output(longest).model()).graph.name(0) == longest);
}

TEST_CASE("an input past the limits is refused") {
  constexpr int half = 1 << 29;
  CHECK_THROWS_WITH(read_onnx(OnnxGraph().input("x", {half, half, half}).output("x").model()),
                    contains("'x'") && contains("over 2^30 elements"));
  CHECK_THROWS_WITH(read_onnx(OnnxGraph().input("x", Integers(7, 1)).output("x").model()), contains("6 axes"));
}

TEST_CASE("constants past a limit are refused before they are worked out") {
  OnnxGraph large = OnnxGraph().list("extents", {1 << 15, 1 << 15}).add("ConstantOfShape", {"extents"}, "zeros");
  large.add("ReduceMax", {"zeros"}, "most").add("Cast", {"most"}, "list", {integer("to", int64)});
  CHECK_THROWS_WITH(read_onnx(reshaping_by(large, "list")), contains("limit of 1073741824 bytes of values"));

  tflite_writer::Subgraph listing;
  const int extents = listing.apply(tflite_writer::code("FILL"), {listing.integers({1 << 28}), listing.integer(1)}, {},
                                    tflite_writer::i32);
  listing.outputs = {listing.apply(tflite_writer::code("RESHAPE"), {listing.input({1}), extents})};
  CHECK_THROWS_WITH(compiled::read_tflite(tflite_writer::write({listing})), contains("limit of 1073741824 bytes"));

  OnnxGraph slow = OnnxGraph().weight("pixel", {1, 1, 1, 1}, {1});
  slow.add("MaxPool", {"pixel"}, "pooled", {integers("kernel_shape", {999, 999}), integers("pads", Integers(4, 998))});
  slow.add("Cast", {"pooled"}, "list", {integer("to", int64)});
  CHECK_THROWS_WITH(read_onnx(reshaping_by(slow, "list")), contains("limit of 4294967296 operations"));

  OnnxGraph many = OnnxGraph().list("extents", {1 << 30});
  for (int i = 0; i < 17; ++i) many.add("ConstantOfShape", {"extents"}, name_at("c", i)).output(name_at("c", i));
  CHECK_THROWS_WITH(read_onnx(many.model()), contains("limit of 68719476736 bytes of constants"));
}

TEST_CASE("functions that multiply into too much are refused") {
  const auto function = [](int level) { return Message().text(1, name_at("F", level)).text(4, "x").text(5, "x"); };
  constexpr int description = 8;
  std::vector<Message> functions{function(0).text(description, std::string(1 << 22, ' '))};
  for (int level = 1; level <= 40; ++level) {
    const Message call = node(name_at("F", level - 1), {"x"}, {"y"});
    functions.push_back(function(level).children(7, {call, call}));
  }
  CHECK_THROWS_WITH(read_onnx(OnnxGraph().input("x", {1}).add("F40", {"x"}, "y").output("y").model(17, functions)),
                    contains("limit of 4294967296 bytes, once functions"));
}

TEST_CASE("a flatbuffer that refers to one list over and over is refused") {
  ingot::detail::tosa::Block block{.tensors = {{std::string(1000, 'n'), {}}}};
  block.outputs.assign(1000, 0);
  CHECK_THAT(refusal(load, encode(block)), contains("the same parts over and over"));
}

TEST_CASE("a file that is no model is called what it is") {
  const std::string padding(600, '\0');
  const std::pair<std::string, const char*> files[] = {
      {"\xEF\xBB\xBF\r\n\n<HTML lang=en>", "a web page"},
      {"<?xml version=\"1.0\"?><Error>", "XML"},
      {"\x1f\x8b\x08" + padding, "gzip; unpack it"},
      {"model.onnx" + padding.substr(0, 247) + "ustar" + padding, "a tar archive"},
      {"\x89HDF\r\n" + padding, "HDF5"},
      {little_endian(20, 4) + "ORTM" + padding, "ONNX Runtime's own format"},
      {little_endian(0x108, 8) + "{\"w\":" + padding, "a safetensors file"}};
  for (const auto& [bytes, description] : files) CHECK_THAT(refusal(load, bytes), contains(description));
}

}  // namespace limits_test
