// Reading safetensors files.
#include "ingot/formats/safetensors.hpp"

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "formats/files.hpp"
#include "support/catch.hpp"

namespace safetensors_test {

using namespace ingot;

namespace {

Weights load(const std::filesystem::path& path) { return load_safetensors(path); }

std::string safetensors_file(const std::string& header, const std::string& values = "") {
  return little_endian(header.size(), 8) + header + values;
}

std::string entry(const std::string& name, const std::string& type, const std::string& shape,
                  const std::string& offsets) {
  return '"' + name + R"(": {"dtype": ")" + type + R"(", "shape": )" + shape + R"(, "data_offsets": )" + offsets + "}";
}

std::string file_of(const std::string& entries) { return safetensors_file("{" + entries + "}", "12345678"); }

}  // namespace

TEST_CASE("tensors that the safetensors library wrote keep their types and values") {
  const Weights weights = load(data_file("types.safetensors"));
  CHECK(weights.size() == 8);
  for (const char* name : {"f32", "f16", "bf16"}) {
    CHECK(std::string(name_of(weights.at(name).info().type)) == name);
    CHECK(values_of(weights.get(name, counting_info)) == counting());
  }
  CHECK(values_of<std::int8_t>(weights.at("i8")) == std::vector<std::int8_t>{-128, 127, 5});
  CHECK(weights.at("count").shape() == Shape{});
  CHECK(values_of<std::int64_t>(weights.at("count")) == std::vector{std::int64_t{1} << 40});
  CHECK(values_of<bool>(weights.at("mask")) == std::vector{true, false});
  CHECK(weights.at("empty").shape() == Shape{0, 3});
}

TEST_CASE("load_safetensors passes on the layout of the filters") {
  const auto filter = [](FilterLayout layout) {
    const Weights weights = load_safetensors(data_file("types.safetensors"), layout);
    return values_of(weights.get_filter("filter", {ElementType::f32, {1, 2, 2, 2}}));
  };
  CHECK(filter(FilterLayout::ohwi) == std::vector<float>{0, 1, 2, 3, 4, 5, 6, 7});
  CHECK(filter(FilterLayout::oihw) == std::vector<float>{0, 4, 1, 5, 2, 6, 3, 7});
}

TEST_CASE("load_safetensors refuses wrong, truncated and damaged files") {
  const std::string valid = read_file(data_file("types.safetensors"));
  check_refuses_wrong_files(load, valid);
  check_survives_damage(load, valid, valid.rfind("]}}"));
  CHECK_THAT(refusal(load, read_file(data_file("version_1.npy"))), contains("it is a .npy file"));
}

TEST_CASE("a tensor that cannot be read is an error only when it is asked for") {
  const TemporaryFolder folder;
  const Weights weights = load(folder.write("mixed", file_of(entry("a", "F8_E4M3", "[3]", "[0, 3]") + ", " +
                                                             entry("b", "U8", "[1, 1, 1, 1, 1, 1, 3]", "[3, 6]") +
                                                             ", " + entry("c", "U8", "[2]", "[6, 8]"))));
  CHECK(values_of<std::uint8_t>(weights.at("c")) == std::vector<std::uint8_t>{'7', '8'});
  CHECK_THROWS_WITH(weights.get("a", {ElementType::f32, {3}}), contains("'a' has the type F8_E4M3"));
  CHECK_THROWS_WITH(weights.at("b"), contains("'b' has 7 axes"));
}

TEST_CASE("load_safetensors names the tensor at fault") {
  const std::string first = entry("a", "F32", "[1]", "[0, 4]") + ", ";
  const std::pair<std::string, std::string> cases[] = {
      {safetensors_file("[1]"), "not a JSON object"},
      {safetensors_file(std::string(100'000, '[') + std::string(100'000, ']')), "not a JSON object"},
      {file_of(R"("a": 1)"), "'a' needs a string as its 'dtype'"},
      {file_of(entry("a", "F8_E4M3", "[8]", "[8, 0]")), "'a' needs a start and an end"},
      {file_of(entry("a", "F8_E4M3", "[9]", "[0, 9]")), "truncated: tensor 'a'"},
      {file_of(entry("a", "F32", "[-2]", "[0, 8]")), "'a' needs a list of whole numbers from 0 up as its 'shape'"},
      {file_of(entry("a", "F32", "[2.5]", "[0, 8]")), "as its 'shape'"},
      {file_of(entry("a", "F32", "[2]", "8")), "as its 'data_offsets'"},
      {file_of(entry("a", "F32", "[2]", "[8]")), "do not span 8 bytes"},
      {file_of(entry("a", "F32", "[3]", "[0, 8]")), "'a' is f32[3], but its 'data_offsets' do not span 12 bytes"},
      {file_of(entry("a", "F32", "[2]", "[18446744073709551612, 4]")), "do not span 8 bytes"},
      {file_of(entry("a", "F32", "[4294967298]", "[0, 8]")), "'a' has more than 1073741824 elements"},
      {file_of(entry("a", "F32", "[1073741824]", "[0, 4294967296]")), "truncated: tensor 'a' needs 4294967296 bytes"},
      {file_of(first + entry("b", "F32", "[1]", "[2, 6]")), "'b' overlaps"},
      {file_of(first + entry("b", "F16", "[1]", "[6, 8]")), "before tensor 'b' belong to no tensor"},
  };
  for (const auto& [bytes, cause] : cases) CHECK_THAT(refusal(load, bytes), contains(cause));
}

}  // namespace safetensors_test
