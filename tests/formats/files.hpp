// Files for the tests of the formats: those that other programs wrote, and temporary ones.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <numeric>
#include <random>
#include <sstream>
#include <string>
#include <vector>

#include "ingot/tensor/error.hpp"
#include "ingot/tensor/tensor_data.hpp"
#include "support/catch.hpp"

inline std::filesystem::path data_file(const std::string& name) {
  return std::filesystem::path(INGOT_FORMATS_DATA) / name;
}

/// Most of the data files hold 0 to 23 in this shape.
inline constexpr ingot::TensorInfo counting_info{ingot::ElementType::f32, {2, 3, 4}};

inline std::vector<float> counting() {
  std::vector<float> values(counting_info.size());
  std::iota(values.begin(), values.end(), 0.0F);
  return values;
}

template <class T = float>
std::vector<T> values_of(const ingot::TensorData& tensor) {
  return {tensor.values<T>().begin(), tensor.values<T>().end()};
}

inline std::string read_file(const std::filesystem::path& path) {
  std::ostringstream bytes;
  bytes << std::ifstream(path, std::ios::binary).rdbuf();
  return bytes.str();
}

inline std::string little_endian(std::uint64_t value, int bytes) {
  std::string digits;
  for (int i = 0; i < bytes; ++i) digits += static_cast<char>(value >> (8 * i));
  return digits;
}

class TemporaryFolder {
 public:
  TemporaryFolder() { std::filesystem::create_directory(path_); }
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder() { std::filesystem::remove_all(path_); }

  const std::filesystem::path& path() const { return path_; }

  std::filesystem::path write(const std::string& name, const std::string& bytes) const {
    std::filesystem::remove(path_ / name);
    std::ofstream(path_ / name, std::ios::binary) << bytes;
    return path_ / name;
  }

 private:
  std::filesystem::path path_ =
      std::filesystem::temp_directory_path() / ("ingot test " + std::to_string(std::random_device{}()));
};

/// The message with which `load` refuses these bytes, which must name the file; nothing if it takes them.
std::string refusal(auto load, const std::string& bytes) {
  static const TemporaryFolder folder;
  const std::filesystem::path path = folder.write("file under test", bytes);
  try {
    load(path);
  } catch (const ingot::Error& error) {
    CHECK_THAT(error.what(), contains(path.string()));
    return error.what();
  }
  return {};
}

/// Checks that `load` refuses what is no file of its format, and each prefix of one that is.
void check_refuses_wrong_files(auto load, const std::string& valid) {
  CHECK(refusal(load, valid).empty());
  CHECK_THAT(refusal(load, ""), contains("empty"));
  CHECK_THAT(refusal(load, "version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 9\n"), contains("Git LFS"));
  CHECK_THAT(refusal(load, "PK\3\4 and an archive"), contains("ZIP"));
  CHECK_THAT(refusal(load, "<!DOCTYPE html><html></html>"), contains("web page"));
  CHECK_THAT(refusal(load, "1.0, 2.0, 3.0\n"), contains("it is not a"));
  CHECK_THAT(refusal(load, valid + "abc"), contains("3 bytes follow"));
  for (std::size_t size = 1; size < valid.size(); ++size) {
    CHECK_THAT(refusal(load, valid.substr(0, size)), contains("truncated"));
  }
  CHECK_THROWS_WITH(load(data_file("absent")), contains("absent") && contains("No such file"));
  CHECK_THROWS_WITH(load(data_file("").parent_path()), contains("Is a directory"));
}

/// Changes bytes at random. Only an `ingot::Error` may come of it, and most changes to a header must give one.
void check_survives_damage(auto load, const std::string& valid, std::size_t header_bytes) {
  constexpr int trials = 500;
  std::mt19937 random(1);
  int refused = 0;
  for (int trial = 0; trial < trials; ++trial) {
    std::string damaged = valid;
    for (int i = 0; i < 2; ++i) damaged[random() % header_bytes] = static_cast<char>(random());
    refused += refusal(load, damaged).empty() ? 0 : 1;
  }
  CHECK(refused > trials / 2);
}
