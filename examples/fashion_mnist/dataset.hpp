// Reads Fashion-MNIST's test set, by Zalando Research, from its gzipped IDX files.
#pragma once

#include <zlib.h>

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <initializer_list>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

namespace fashion_mnist {

inline constexpr int image_count = 10'000;
inline constexpr int side = 28;

/// The values of an IDX file of bytes, which must have these extents.
inline std::vector<std::uint8_t> read_idx(const std::filesystem::path& path, std::initializer_list<int> extents) {
  const auto failure = [&](const std::string& cause) {
    return std::runtime_error("cannot load '" + path.string() + "': " + cause);
  };
  const std::unique_ptr<gzFile_s, decltype(&gzclose)> file(gzopen(path.c_str(), "rb"), gzclose);
  if (!file) throw failure("it cannot be opened; Debian's package dataset-fashion-mnist holds it");
  const auto read = [&](std::size_t count) {
    std::vector<std::uint8_t> bytes(count);
    if (gzfread(bytes.data(), 1, count, file.get()) != count) throw failure("it is truncated or damaged");
    return bytes;
  };

  // The header is a code for the type, the rank, then each extent in four bytes, highest first.
  std::vector<std::uint8_t> header{0, 0, 8, static_cast<std::uint8_t>(extents.size())};
  std::size_t size = 1;
  for (const int extent : extents) {
    for (const int shift : {24, 16, 8, 0}) header.push_back(static_cast<std::uint8_t>(extent >> shift));
    size *= extent;
  }
  if (read(header.size()) != header) throw failure("its header is not that of the Fashion-MNIST test set");
  return read(size);
}

struct TestSet {
  std::vector<std::uint8_t> images;  // [image_count, side, side]
  std::vector<std::uint8_t> labels;  // [image_count]
};

inline TestSet load_test_set(const std::filesystem::path& folder) {
  return {read_idx(folder / "t10k-images-idx3-ubyte.gz", {image_count, side, side}),
          read_idx(folder / "t10k-labels-idx1-ubyte.gz", {image_count})};
}

}  // namespace fashion_mnist
