// How ONNX files are put together, what they may leave open, and how bad ones are refused.
#include <array>
#include <filesystem>
#include <string>

#include "onnx_check.hpp"

namespace onnx_files_test {

using namespace onnx_writer;
using compiled::read_onnx;
using ingot::Shape;
namespace fs = std::filesystem;

namespace {

ingot::Model load(const fs::path& path) { return compiled::load_model(path); }

/// y = x + w, where the caller gives w.
OnnxGraph adding(const Message& weight) {
  return OnnxGraph().input("x", {2}).initializer(weight).add("Add", {"x", "w"}, "y").output("y");
}

std::string bytes_of(const Floats& values) { return {reinterpret_cast<const char*>(values.data()), 4 * values.size()}; }

std::string external_model(const std::string& location, const std::string& offset = "4",
                           const std::string& length = "") {
  const auto entry = [](const std::string& key, const std::string& value) {
    return Message().text(1, key).text(2, value);
  };
  Message weight =
      tensor("w", float32, {2}).integer(14, 1).children(13, {entry("location", location), entry("offset", offset)});
  return adding(length.empty() ? weight : weight.child(13, entry("length", length))).model();
}

Message function(const std::string& name, const std::vector<Message>& nodes) {
  return Message().text(1, name).text(10, "local").text(4, "in").text(5, "out").children(7, nodes);
}

Message local_call(const std::string& name, const std::string& input, const std::string& output,
                   const std::vector<Message>& attributes = {}) {
  return node(name, {input}, {output}, attributes).text(7, "local");
}

}  // namespace

TEST_CASE("ONNX initializers may be raw or typed, and listed as inputs", "[onnx]") {
  for (const Message& weight :
       {tensor("w", float32, {2}).text(9, bytes_of({1, -2})), tensor("w", float32, {2}).packed(4, {1, -2}),
        tensor("w", float32, {2}).real(4, 1).real(4, -2), tensor("w", float16, {2}).integers(5, {0x3C00, 0xC000})}) {
    check_outputs(adding(weight).input("w", {2}), {{10, 20}}, {{{2}, {11, 18}}});
  }
  CHECK_THROWS_WITH(read_onnx(adding(tensor("w", float32, {2}).text(9, "abcd")).model()),
                    contains("'w'") && contains("shorter than its shape"));
  CHECK_THROWS_WITH(read_onnx(adding(tensor("w", float32, {1 << 30}).packed(4, {1})).model()), contains("shorter"));
}

TEST_CASE("ONNX's external data is read from the model's folder and nowhere else", "[onnx]") {
  const TemporaryFolder folder;
  fs::create_directories(folder.path() / "model/data");
  const std::string values = bytes_of({0, 1, 2});
  const fs::path outside = folder.write("outside.bin", values);
  folder.write("model/data/w.bin", values);
  folder.write("model/pointer.bin", "version https://git-lfs.github.com/spec/v1\n");
  const auto load_with = [&](const std::string& location, const std::string& offset = "4") {
    return load(folder.write("model/model.onnx", external_model(location, offset)));
  };
  check_outputs(load_with("data/w.bin"), {{10, 20}}, {{{2}, {11, 22}}});
  CHECK(load_with("data/w.bin").data_files == std::vector{folder.path() / "model/data/w.bin"});
  const auto load_length = [&](const std::string& length) {
    return load(folder.write("model/model.onnx", external_model("data/w.bin", "4", length)));
  };
  check_outputs(load_length("0"), {{10, 20}}, {{{2}, {11, 22}}});
  CHECK_THROWS_WITH(load_length("4"), contains("shorter than its shape"));
  CHECK_THROWS_WITH(load_with("absent.bin"), contains("'absent.bin' is missing"));
  CHECK_THROWS_WITH(load_with("data/w.bin", "8"), contains("truncated"));
  CHECK_THROWS_WITH(load_with("data/w.bin", "-4"), contains("offset '-4'"));
  CHECK_THROWS_WITH(load_with("pointer.bin"), contains("Git LFS"));
  CHECK_THROWS_WITH(load_with("data/../../outside.bin"), contains("inside the model's folder"));
  CHECK_THROWS_WITH(load_with(outside.string()), contains("inside the model's folder"));
  CHECK_THROWS_WITH(load_with("../model/data/w.bin"), contains("inside the model's folder"));
  CHECK_THROWS_WITH(load_with(std::string("data/w.bin\0x", 12)), contains("data/w.bin"));
  CHECK_THROWS_WITH(load_with("data"), contains("cannot be read"));
  CHECK_THROWS_WITH(read_onnx(external_model("data/w.bin")), contains("not read from a file"));

#if !defined(_WIN32)  // MinGW's library has no links.
  fs::create_symlink(outside, folder.path() / "model/link.bin");
  CHECK_THROWS_WITH(load_with("link.bin"), contains("leads out"));

  // A folder that is a link, to one whose name starts as the model's does.
  fs::create_directory(folder.path() / "model 2");
  folder.write("model 2/w.bin", values);
  fs::create_directory_symlink("../model 2", folder.path() / "model/linked");
  CHECK_THROWS_WITH(load_with("linked/w.bin"), contains("leads out"));
  CHECK_THROWS_WITH(load_with("linked/../outside.bin"), contains("is missing"));
  fs::create_symlink("data/w.bin", folder.path() / "model/my weights.bin");
  check_outputs(load_with("my weights.bin"), {{10, 20}}, {{{2}, {11, 22}}});

  // As in a download cache, where both files are links into one store.
  fs::create_symlink(folder.write("stored.onnx", external_model("link.bin")), folder.path() / "model/cached.onnx");
  check_outputs(load(folder.path() / "model/cached.onnx"), {{10, 20}}, {{{2}, {11, 22}}});
#endif
}

TEST_CASE("symbolic extents come from the options, or else stay open", "[onnx]") {
  OnnxGraph graph;
  graph.symbolic_input("a", {"batch", "length", "2"}).symbolic_input("b", {"batch", "length", "1"});
  const std::string bytes = graph.add("Add", {"a", "b"}, "y").output("y").model();
  const auto second_input = [&](const ingot::ImportOptions& options) {
    const ingot::Graph imported = read_onnx(bytes, options).graph;
    return imported.shape(imported.inputs[1].node);
  };
  CHECK(second_input({.shapes = {{"a", {3, 5, 2}}}}) == Shape{3, 5, 1});
  CHECK(second_input({.input_shapes = {{1, 4, 2}, {1, 4, 1}}}) == Shape{1, 4, 1});
  CHECK((second_input({}).at(0).is_open() && second_input({}).at(1).is_open()));
  CHECK(second_input({.fixes_batch = true}).at(0) == 1);
  CHECK_THROWS_WITH(second_input({.shapes = {{"a", {1, 5, 3}}}}),
                    contains("must be [batch, length, 2], not [1, 5, 3]"));
  CHECK_THROWS_WITH(second_input({.shapes = {{"c", {1}}}}), contains("no input named 'c'") && contains("'a' 'b'"));
  const std::string batched = OnnxGraph().symbolic_input("x", {"N", "2"}).add("Neg", {"x"}, "y").output("y").model();
  check_outputs(read_onnx(batched, {.fixes_batch = true}), {{1, 2}}, {{{1, 2}, {-1, -2}}});
}

TEST_CASE("shape arithmetic leaves no trace, with empty and rank-0 constants in it", "[onnx]") {
  OnnxGraph graph;
  graph.input("x", {2, 3}).initializer(tensor("one", int64, {}).integer(7, 1)).list("zero", {0}).list("open", {-1});
  graph.add("Shape", {"x"}, "shape").add("Gather", {"shape", "one"}, "columns");
  graph.add("Unsqueeze", {"columns", "zero"}, "first").add("Slice", {"shape", "zero", "zero"}, "nothing");
  graph.add("Cast", {"nothing"}, "still_nothing", {integer("to", int64)}).add("Mul", {"still_nothing", "one"}, "none");
  graph.add("Concat", {"none", "first", "open"}, "wanted", {integer("axis", 0)}).add("Reshape", {"x", "wanted"}, "y");
  const ingot::Model model = read_onnx(graph.output("y").model());
  CHECK(model.graph.size() == 2);
  CHECK(model.weights.size() == 0);
  check_outputs(model, {{1, 2, 3, 4, 5, 6}}, {{{3, 2}, {1, 2, 3, 4, 5, 6}}});
}

TEST_CASE("an If on a known condition is its branch", "[onnx]") {
  const auto branch = [](const std::string& operation, const std::string& name) {
    return OnnxGraph().add(operation, {"x"}, "inner").output("inner").as_attribute(name);
  };
  OnnxGraph graph;
  graph.input("x", {2}).input("condition", {}, boolean);
  graph.add("If", {"condition"}, "y", {branch("Neg", "then_branch"), branch("Det", "else_branch")}).output("y");
  const auto given = [&](bool condition) {
    return read_onnx(graph.model(), {.constants = {{"condition", {{}, std::array{condition}}}}});
  };
  check_outputs(given(true), {{1, 2}}, {{{2}, {-1, -2}}});
  CHECK_THROWS_WITH(given(false), contains("Det"));
  CHECK_THROWS_WITH(read_onnx(graph.model()), contains("Det"));
}

TEST_CASE("local functions nest, and pass their attributes on", "[onnx]") {
  const auto reference = [](const std::string& name, const std::string& to) { return attribute(name, 1).text(21, to); };
  const std::vector<Message> functions{
      function("Leak", {node("LeakyRelu", {"in"}, {"out"}, {reference("alpha", "slope")})})
          .child(11, real("slope", 0.5F)),
      function("Twice", {local_call("Leak", "in", "t", {reference("slope", "first")}), local_call("Leak", "t", "out")}),
      function("Endless", {local_call("Endless", "in", "out")})};
  const auto calling = [&](const std::string& name, const std::vector<Message>& attributes) {
    return read_onnx(
        OnnxGraph().input("x", {2}).add(local_call(name, "x", "y", attributes)).output("y").model(17, functions));
  };
  check_outputs(calling("Twice", {real("first", 0.25F)}), {{-8, 1}}, {{{2}, {-1, 1}}});
  check_outputs(calling("Twice", {}), {{-8, 1}}, {{{2}, {-2, 1}}});
  CHECK_THROWS_WITH(calling("Endless", {}), contains("calls itself"));
}

TEST_CASE("an f16 model is computed in f32 between casts", "[onnx]") {
  OnnxGraph graph;
  graph.input("x", {2}, float16).initializer(tensor("w", float16, {2}).integers(5, {0x3C00, 0xC000}));
  const ingot::Model model = read_onnx(graph.add("Mul", {"x", "w"}, "y").output("y", float16).model());
  CHECK(layers_of(model) == "cast multiply cast");
  CHECK(model.graph[model.graph.inputs[0].node].info.type == ingot::ElementType::f16);
  CHECK(model.graph[model.graph.outputs[0].node].info.type == ingot::ElementType::f16);
  CHECK(model.weights.at("w").info().type == ingot::ElementType::f16);
}

TEST_CASE("one error lists every ONNX node that cannot be imported", "[onnx]") {
  OnnxGraph graph;
  graph.input("x", {1, 1, 2, 2}).add(node("Det", {"x"}, {"a"}).text(3, "first")).add("Relu", {"a"}, "b");
  graph.add(node("Det", {"b"}, {"c"}).text(3, "second")).add(node("Relu", {"c"}, {"d"}).text(7, "com.example"));
  graph.add("Relu", {"x"}, "e", {integer("novelty", 1)}).add("Gelu", {"x"}, "f", {text("approximate", "quick")});
  graph.add(node("Relu", {"x"}, {"g", "places"})).add("Neg", {"places"}, "h");
  graph.add("Squeeze", {"x", "x"}, "i").add("Relu", {"x", "x"}, "j");
  CHECK_THROWS_WITH(read_onnx(graph.output("d").model()),
                    contains("8 nodes") && contains("Det 'first', 'second'") && contains("com.example.Relu 'd'") &&
                        contains("novelty") && contains("approximate = 'quick'") && contains("'places'") &&
                        contains("known at import") && contains("input 1"));
}

TEST_CASE("an ONNX model that contradicts itself is refused", "[onnx]") {
  const OnnxGraph start = OnnxGraph().input("x", {1, 2, 1, 1}).weight("w", {1, 3, 1, 1}, {1, 2, 3}).output("y");
  CHECK_THROWS_WITH(read_onnx(OnnxGraph(start).add("Conv", {"x", "w"}, "y").model()),
                    contains("Conv 'y'") && contains("2 channels"));
  CHECK_THROWS_WITH(read_onnx(OnnxGraph(start).add("Relu", {"y"}, "y").model()), contains("reads 'y'"));
  CHECK_THROWS_WITH(read_onnx(OnnxGraph(start).add("Relu", {"x"}, "y").model(1000)), contains("opset 1000"));
}

TEST_CASE("files that are no whole ONNX model are refused", "[onnx]") {
  OnnxGraph graph;
  graph.input("x", {1, 1, 3, 3}).weight("w", {1, 1, 2, 2}, {1, 2, 3, 4}).list("shape", {1, -1});
  graph.add("Conv", {"x", "w"}, "c", {integers("pads", {1, 1, 1, 1}), integers("strides", {2, 2})});
  const std::string valid = graph.add("Reshape", {"c", "shape"}, "y").output("y").model();
  CHECK(refusal(load, valid).empty());
  CHECK_THAT(refusal(load, ""), contains("empty"));
  CHECK_THAT(refusal(load, "version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 9\n"), contains("Git LFS"));
  CHECK_THAT(refusal(load, "PK\3\4 and an archive"), contains("ZIP"));
  CHECK_THAT(refusal(load, "1.0, 2.0, 3.0\n"), contains("it is not a"));
  for (std::size_t size = 1; size < valid.size(); ++size) {
    CHECK_THAT(refusal(load, valid.substr(0, size)), contains("truncated"));
  }
  check_survives_damage(load, valid, valid.size());
}

}  // namespace onnx_files_test
