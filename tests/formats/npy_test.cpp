// Reading and writing .npy files.
#include "ingot/formats/npy.hpp"

#include <cstdint>
#include <string>
#include <vector>

#include "formats/files.hpp"
#include "ingot/tensor/view.hpp"
#include "support/catch.hpp"

namespace npy_test {

using namespace ingot;

namespace {

std::string npy_file(const std::string& header, const std::string& values = "") {
  return "\x93NUMPY" + little_endian(1, 2) + little_endian(header.size(), 2) + header + values;
}

std::string npy_file_of(const std::string& type, const std::string& shape, const std::string& values = "") {
  return npy_file("{'descr': " + type + ", 'fortran_order': False, 'shape': " + shape + "}", values);
}

}  // namespace

TEST_CASE("every version, byte order and axis order that NumPy writes gives the same values") {
  const Weights weights = load_npy_folder(data_file(""));
  CHECK(weights.size() == 5);
  for (const char* name : {"version_1", "version_2", "version_3", "big_endian_f64", "fortran_f16"}) {
    CAPTURE(name);
    CHECK(values_of(weights.get(name, counting_info)) == counting());
  }
}

TEST_CASE("a .npy header may be spelt as other writers and Python 2 spell it") {
  const TemporaryFolder folder;
  const std::string header = R"({"shape":( 1L,2L ),"fortran_order":True,"descr":">i2"})";
  const TensorData tensor = load_npy(folder.write("a.npy", npy_file(header, "\1\2\xff\xfe")));
  CHECK(tensor.shape() == Shape{1, 2});
  CHECK(values_of<std::int16_t>(tensor) == std::vector<std::int16_t>{258, -2});
}

TEST_CASE("any byte but zero in a boolean array is true") {
  const TemporaryFolder folder;
  const TensorData tensor = load_npy(folder.write("a.npy", npy_file_of("'|b1'", "(2,)", little_endian(0xff00, 2))));
  CHECK(tensor.bytes()[0] == std::byte{0});
  CHECK(tensor.bytes()[1] == std::byte{1});
}

TEST_CASE("save_npy writes the bytes that NumPy writes") {
  const TemporaryFolder folder;
  const std::vector<float> values = counting();
  save_npy(folder.path() / "a.npy", View<const float, counting_info.shape>(values.data()));
  CHECK(read_file(folder.path() / "a.npy") == read_file(data_file("version_1.npy")));
}

TEST_CASE("each type and rank survives saving and loading") {
  const TemporaryFolder folder;
  for (const detail::NpyType& row : detail::npy_types) {
    for (const Shape& shape : {Shape{}, Shape{7}, Shape{3, 0}, Shape{2, 1, 3, 1, 2, 5}}) {
      TensorData saved({row.type, shape});
      for (int i = 0; std::byte & byte : saved.bytes()) byte = static_cast<std::byte>(i++ % 3 == 0);
      save_npy(folder.path() / "a.npy", saved);
      const TensorData loaded = load_npy(folder.path() / "a.npy");
      CHECK(loaded.info() == saved.info());
      CHECK(std::ranges::equal(loaded.bytes(), saved.bytes()));
    }
  }
}

TEST_CASE("a failed save_npy says why and leaves the old file") {
  const TemporaryFolder folder;
  const auto path = folder.write("a.npy", "old");
  CHECK_THROWS_WITH(save_npy(path, TensorData({ElementType::bf16, {2}})), contains("a.npy") && contains("bf16"));
  CHECK_THROWS_WITH(save_npy(path, TensorData()), contains("no values"));
  CHECK_THROWS_WITH(save_npy(path / "b.npy", TensorData(counting_info.shape, counting())),
                    contains("cannot make the folder") && contains("a.npy"));
  CHECK(read_file(path) == "old");
}

TEST_CASE("load_npy refuses wrong, truncated and damaged files") {
  const std::string valid = read_file(data_file("version_1.npy"));
  check_refuses_wrong_files(load_npy, valid);
  check_survives_damage(load_npy, valid, valid.find('}'));
}

TEST_CASE("load_npy names what is wrong with a header") {
  const std::pair<std::string, std::string> cases[] = {
      {"\x93NUMPY" + little_endian(4, 6), "version 4"},
      {npy_file_of("'<c8'", "(1,)"), "'<c8' is not supported"},
      {npy_file_of("'|O'", "(1,)"), "'|O' is not supported"},
      {npy_file_of("[('x', '<f4')]", "(1,)"), "records"},
      {npy_file_of("'<f4'", "(1, 1, 1, 1, 1, 1, 1)"), "7 axes"},
      {npy_file_of("'<f4'", "(-1,)"), "an extent is not a number"},
      {npy_file_of("'<f4'", "(18446744073709551616,)"), "an extent is not a number"},
      {npy_file_of("'<f4'", "(4294967297,)", "abcd"), "more than 1073741824 elements"},
      {npy_file_of("'<f4'", "(65536, 65536, 65536, 65536)"), "more than 1073741824 elements"},
      {npy_file_of("'<f8'", "(1073741824,)"), "needs 8589934592 bytes"},
      {npy_file("{'descr': '<f4', 'shape': ()}", "abcd"), "lacks"},
      {npy_file("{'descr': '<f4"), "expected '"},
      {npy_file("{'colour': 1}"), "unknown key 'colour'"},
  };
  for (const auto& [bytes, cause] : cases) CHECK_THAT(refusal(load_npy, bytes), contains(cause));
}

TEST_CASE("a folder gives weights named after its .npy files") {
  const TemporaryFolder folder;
  CHECK_THROWS_WITH(load_npy_folder(folder.path() / "absent"), contains("absent") && contains("No such file"));
  CHECK_THROWS_WITH(load_npy_folder(folder.path()), contains("no .npy files"));

  save_npy(folder.path() / "conv.weight.npy", TensorData({1, 2, 2, 2}, std::vector<float>{0, 1, 2, 3, 4, 5, 6, 7}));
  folder.write("._conv.weight.npy", "attributes");
  folder.write("README", "text");
  const Weights weights = load_npy_folder(folder.path(), FilterLayout::oihw);
  CHECK(weights.size() == 1);
  CHECK(values_of(weights.get_filter("conv.weight", {ElementType::f32, {1, 2, 2, 2}})) ==
        std::vector<float>{0, 4, 1, 5, 2, 6, 3, 7});

  folder.write("bias.npy", "");
  CHECK_THROWS_WITH(load_npy_folder(folder.path()), contains("bias.npy") && contains("empty"));
}

}  // namespace npy_test
