// ONNX's own tests of its operators. Each passes, or is refused and listed in onnx/refused_cases.txt.
#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <set>
#include <sstream>
#include <string>
#include <string_view>
#include <vector>

#include "files.hpp"
#include "ingot/formats/import/numbers.hpp"
#include "ingot/formats/onnx/tensors.hpp"
#include "readers.hpp"
#include "support/run_tensors.hpp"

namespace onnx_conformance_test {

namespace {

using namespace ingot;
using testing::Tensors;
namespace fs = std::filesystem;
namespace onnx = detail::onnx;

/// The words of the list, less its comments.
std::set<std::string> listed_cases() {
  std::set<std::string> words;
  std::istringstream text(read_file(data_file("../onnx/refused_cases.txt")));
  for (std::string word; text >> word;) {
    if (word == "#") {
      std::getline(text, word);
    } else {
      words.insert(word);
    }
  }
  return words;
}

/// Nothing if the file holds no tensor that a graph can have.
TensorData stored_tensor(const fs::path& folder, const std::string& kind, std::size_t index) {
  const std::string bytes = read_file(folder / "test_data_set_0" / (kind + "_" + std::to_string(index) + ".pb"));
  try {
    onnx::Files none;
    return onnx::read_tensor(onnx::parse_tensor(bytes), none);
  } catch (const std::exception&) {
    return {};
  }
}

/// Debian's release stores bf16 values under the type u16.
TensorData as_declared(const TensorData& stored, const onnx::PortMessage& port) {
  if (onnx::find_element_type(port.type_code) != ElementType::bf16) return stored;
  TensorData tensor({ElementType::bf16, stored.shape()});
  std::ranges::copy(stored.bytes(), tensor.bytes().begin());
  return tensor;
}

/// By the tolerances of ONNX's own runner, which allows bf16 two steps.
bool agree(const TensorData& actual, const TensorData& expected) {
  if (actual.info() != expected.info()) return false;
  if (!is_real(actual.info().type)) return std::ranges::equal(actual.bytes(), expected.bytes());
  const double relative = actual.info().type == ElementType::bf16 ? 1.0 / 64 : 1e-3;
  return std::ranges::equal(detail::numbers_of<double>(actual), detail::numbers_of<double>(expected),
                            [&](double a, double b) {
                              if (!std::isfinite(b)) return a == b || (std::isnan(a) && std::isnan(b));
                              return std::abs(a - b) <= 1e-7 + relative * std::abs(b);
                            });
}

/// Whether a model is imported and runs. If so, its answers are checked. Where `is_comparable` is off, only their types
/// and shapes are, and that the back ends agree.
bool check_case(const fs::path& file, bool is_comparable) {
  INFO(file.string());
  const fs::path folder = file.parent_path();
  const std::string bytes = read_file(file);
  const onnx::GraphMessage graph = *onnx::parse_model(bytes).graph;
  Model model;
  Tensors inputs;
  Tensors outputs;
  try {
    model = compiled::read_onnx(bytes);
    for (std::size_t i = 0; i < graph.inputs.size(); ++i) {
      if (model.graph.find(model.graph.inputs, graph.inputs[i].name) < 0) continue;
      inputs.push_back(as_declared(stored_tensor(folder, "input", i), graph.inputs[i]));
    }
    outputs = testing::run_reference(model, inputs);
  } catch (const std::runtime_error& error) {
    INFO(error.what());
    CHECK(std::string_view(error.what()).size() > 10);
    return false;
  }
  Tensors expected;
  for (const onnx::PortMessage& port : graph.outputs) {
    expected.push_back(as_declared(stored_tensor(folder, "output", expected.size()), port));
  }
  if (!is_comparable) {
    CHECK(std::ranges::equal(outputs, expected, {}, &TensorData::info, &TensorData::info));
    expected = outputs;
  }
  CHECK(std::ranges::equal(outputs, expected, agree));
  CHECK(std::ranges::equal(testing::run_cpu(model, inputs), expected, agree));
  return true;
}

std::set<fs::path> folders_in(const fs::path& suite) { return {fs::directory_iterator(suite), {}}; }
std::string case_name(const fs::path& folder) { return folder.filename().string().substr(std::strlen("test_")); }

}  // namespace

TEST_CASE("the current ONNX's node tests pass with fixed and with open extents, but for those listed",
          "[onnx][current_onnx]") {
  const char* const suite = std::getenv("ONNX_NODE_CASES");
  if (suite == nullptr || *suite == '\0') {
    skip("tests/run --thorough writes these cases");
    return;
  }
  std::set<std::string> listed = listed_cases();
  std::erase_if(listed, [](const std::string& word) { return word.ends_with(":old"); });
  for (const fs::path& folder : folders_in(suite)) {
    const bool is_comparable = listed.erase(case_name(folder) + ":unequal") == 0;
    const bool passes[] = {check_case(folder / "model.onnx", is_comparable),
                           check_case(folder / "open.onnx", is_comparable)};
    if (passes[0] && passes[1]) continue;
    const std::string word = case_name(folder) + (passes[0] ? ":open" : passes[1] ? ":fixed" : "");
    INFO(word << " is refused, and not listed so");
    CHECK(listed.erase(word) == 1);
  }
  CHECK(listed == std::set<std::string>());
}

TEST_CASE("the cases of older opsets in libonnx-testdata pass, but for those listed", "[onnx][old_onnx]") {
  const fs::path data = "/usr/share/libonnx-testdata/data";
  if (!fs::exists(data)) {
    skip("the package libonnx-testdata is not installed");
    return;
  }
  const std::set<std::string> listed = listed_cases();
  for (const char* suite : {"node", "pytorch-converted", "pytorch-operator"}) {
    for (const fs::path& folder : folders_in(data / suite)) {
      const std::string name = case_name(folder);
      if (listed.contains(name + ":old") || check_case(folder / "model.onnx", !listed.contains(name + ":unequal")))
        continue;
      INFO(name << " is refused, and not listed");
      CHECK(listed.count(name) + listed.count(name + ":fixed") == 1);
    }
  }
}

}  // namespace onnx_conformance_test
