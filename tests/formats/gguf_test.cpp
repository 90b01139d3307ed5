// The GGUF reader, on files that these tests write.
#include <cstdint>
#include <cstdlib>
#include <fstream>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "files.hpp"
#include "ingot/formats/gguf/file.hpp"
#include "readers.hpp"
#include "support/catch.hpp"
#include "support/random_blocks.hpp"
#include "support/run.hpp"
#include "support/run_tensors.hpp"

namespace gguf_test {

namespace {

using namespace ingot;
using namespace testing;

std::string raw(auto value) { return {reinterpret_cast<const char*>(&value), sizeof value}; }
std::string sized(const std::string& text) { return raw(std::uint64_t{text.size()}) + text; }
std::string whole(std::uint32_t value) { return raw(4) + raw(value); }
std::string words(const std::string& text) { return raw(8) + sized(text); }

/// A decoder of two layers, with a width of 32 and a vocabulary of 11.
struct Writer {
  struct Stored {
    Shape shape;
    int type = 0;
    TensorData values;
  };
  std::map<std::string, std::string> keys;
  std::map<std::string, Stored> tensors;

  /// With `decodes`, the same weights are stored as f32.
  explicit Writer(const std::string& architecture = "llama", bool decodes = false) {
    keys["general.architecture"] = words(architecture);
    keys["tokenizer.ggml.tokens"] = raw(9) + raw(8) + raw(std::uint64_t{2}) + sized("a") + sized("bc");
    keys[architecture + ".attention.layer_norm_rms_epsilon"] = raw(6) + raw(1e-5F);
    for (const auto& [key, value] : std::map<std::string, int>{{"embedding_length", 32},
                                                               {"block_count", 2},
                                                               {"context_length", 12},
                                                               {"attention.head_count", 4},
                                                               {"attention.head_count_kv", 2}}) {
      keys[detail::joined({architecture, ".", key})] = whole(value);
    }
    Random random(1);
    const auto add = [&](const std::string& name, const Shape& shape) {
      if (shape.rank == 1) {
        tensors[name] = {shape, 0, TensorData(shape, random.values(shape.size()))};
        return;
      }
      const int code = random.among({2, 3, 6, 7, 8, 20});
      const BlockType type = *detail::gguf::tensor_type(code).blocks;
      tensors[name] = {shape, code, block_bytes(random, type, shape[0], 32)};
      if (!decodes) return;
      Model model;
      model.graph.add_output(model.graph.add(DecodeBlocks{type}, {model.graph.add_input(tensors[name].values.info())}));
      tensors[name] = {shape, 0, run_reference(model, {tensors[name].values})[0]};
    };
    add("token_embd.weight", {11, 32});
    add("output_norm.weight", {32});
    for (const std::string block : {"blk.0.", "blk.1."}) {
      for (const char* name : {"attn_norm", "ffn_norm"}) add(block + name + ".weight", {32});
      for (const char* name : {"attn_k", "attn_v"}) add(block + name + ".weight", {16, 32});
      for (const char* name : {"attn_q", "attn_output", "ffn_gate", "ffn_up", "ffn_down"})
        add(block + name + ".weight", {32, 32});
      if (architecture == "qwen2") add(block + "attn_k.bias", {16});
      if (architecture != "qwen3") continue;
      for (const char* name : {"attn_q_norm", "attn_k_norm"}) add(block + name + ".weight", {8});
    }
  }

  std::string bytes() const {
    std::string header = "GGUF" + raw(3) + raw(std::uint64_t{tensors.size()}) + raw(std::uint64_t{keys.size()});
    for (const auto& [key, value] : keys) header += sized(key) + value;
    std::string data;
    for (const auto& [name, tensor] : tensors) {
      data.resize(detail::round_up(data.size(), 32));
      header += sized(name) + raw(tensor.shape.rank);
      for (int axis = tensor.shape.rank - 1; axis >= 0; --axis) header += raw(std::int64_t{tensor.shape[axis]});
      header += raw(tensor.type) + raw(std::uint64_t{data.size()});
      data.append(tensor.values.ref().as<char>(), tensor.values.bytes().size());
    }
    header.resize(detail::round_up(header.size(), 32));
    // tests/fuzz/run starts from these.
    if (const char* folder = std::getenv("GGUF_SEEDS")) {
      std::ofstream(std::filesystem::path(folder) / std::to_string(std::hash<std::string>()(header)), std::ios::binary)
          << header << data;
    }
    return header + data;
  }
};

Tensors tokens(const std::vector<std::int32_t>& ids) { return {TensorData({static_cast<int>(ids.size())}, ids)}; }
Outputs last_logits(const Tensors& outputs) { return {{outputs[0].values().end() - 11, outputs[0].values().end()}}; }

TEST_CASE("gguf: a decoder gives the same from blocks and from reals, at once and in pieces") {
  for (const char* architecture : {"llama", "qwen2", "qwen3"}) {
    CAPTURE(architecture);
    const Tensors all = tokens({3, 10, 0, 7, 7});
    Model blocks =
        compiled::read_gguf(Writer(architecture).bytes(), {.cache_type = ElementType::f32, .all_logits = true});
    const Tensors expected = run_reference(blocks, all);
    CHECK(expected[0].shape() == Shape{5, 11});
    // Rounded activations are checked against Transformers, in tests/language.
    for (Node& node : blocks.graph.nodes) {
      if (auto* decode = node.layer.get_if<DecodeBlocks>()) CHECK(std::exchange(decode->rounds_activations, false));
    }
    CHECK(relative_error(last_logits(run_cpu(blocks, all)), last_logits(expected)) < tolerance);
    CHECK(cpu_plan(blocks.graph).count("norm+block_dense") == 3);

    const Model reals = compiled::read_gguf(Writer(architecture, true).bytes(), {.cache_type = ElementType::f32});
    const Tensors last = run_in_turn(reals, {tokens({3, 10, 0}), tokens({7}), tokens({7})}).back();
    CHECK(last[0].shape() == Shape{1, 11});
    CHECK(relative_error(last_logits(last), last_logits(expected)) < tolerance);
    CHECK_THROWS_WITH(run_in_turn(reals, {all, all, all}), contains("10 of 12"));
  }
}

TEST_CASE("gguf: a file is mapped, and float weights can be put into blocks") {
  const TemporaryFolder folder;
  const std::filesystem::path file = folder.write("model", Writer("llama", true).bytes());
  const Outputs exact = last_logits(run_cpu(compiled::load_model(file), tokens({1, 2})));
  const Model narrow = compiled::load_model(file, {.weight_bits = 8});
  CHECK(cpu_plan(narrow.graph).count("norm+gated_block_dense") == 2);
  CHECK(relative_error(last_logits(run_cpu(narrow, tokens({1, 2}))), exact) < 0.03);
  CHECK_THROWS_WITH(compiled::load_model(file, {.weight_bits = 3}), contains("4 or 8 bits"));
}

TEST_CASE("gguf: what is not implemented is refused by its name") {
  const auto read = [](const auto& change) {
    Writer writer;
    change(writer);
    compiled::read_gguf(writer.bytes());
  };
  CHECK_THROWS_WITH(compiled::read_gguf(Writer("gemma").bytes()), contains("'gemma'"));
  CHECK_THROWS_WITH(read([](Writer& file) { file.tensors["blk.1.ffn_up.weight"].type = 10; }),
                    contains("'blk.1.ffn_up.weight' has the type Q2_K"));
  CHECK_THROWS_WITH(read([](Writer& file) { file.tensors.erase("blk.1.attn_v.weight"); }),
                    contains("'blk.1.attn_v.weight' is missing"));
  CHECK_THROWS_WITH(read([](Writer& file) { file.keys["llama.block_count"] = whole(1); }),
                    contains("'blk.1.attn_k.weight' is no part"));
  CHECK_THROWS_WITH(read([](Writer& file) { file.keys["llama.rope.scaling.type"] = words("yarn"); }),
                    contains("'yarn'"));
  CHECK_THROWS_WITH(read([](Writer& file) { file.keys["llama.attention.head_count"] = words("4"); }),
                    contains("must be a number"));
  CHECK_THROWS_WITH(read([](Writer& file) { file.keys["split.count"] = whole(2); }), contains("split"));
}

TEST_CASE("gguf: a damaged file is refused, or is a model") {
  const std::string bytes = Writer().bytes();
  CHECK(GgufKeys(bytes).texts("tokenizer.ggml.tokens") == std::vector<std::string_view>{"a", "bc"});
  for (std::size_t size = 0; size < bytes.size(); size += 1 + size / 16)
    CHECK_THROWS_AS(compiled::read_gguf(bytes.substr(0, size)), Error);
  Random random(1);
  int refused = 0;
  for (int round = 0; round < 300; ++round) {
    std::string damaged = bytes;
    damaged[random.between(0, 1500)] = static_cast<char>(random.among({0, 1, 0x7F, 0x80, 0xFF}));
    try {
      compiled::read_gguf(damaged);
    } catch (const Error&) {
      ++refused;
    }
  }
  CHECK(refused > 200);
}

}  // namespace

}  // namespace gguf_test
