// Loads a photo as RGB, turned upright as its Exif data asks.
#pragma once

#include <stb/stb_image.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace photo {

struct Image {
  static constexpr int channels = 3;

  int height = 0;
  int width = 0;
  std::vector<std::uint8_t> values = std::vector<std::uint8_t>(offset(height, 0));  // [height, width, channels]

  std::size_t offset(int row, int column) const { return (static_cast<std::size_t>(row) * width + column) * channels; }
};

/// The Exif orientation, 1 to 8, that the first bytes of a JPEG file give. It is 1, upright, if they give none.
inline int exif_orientation(std::string_view start) {
  constexpr std::string_view exif_mark{"Exif\0\0", 6};
  const std::size_t found = start.find(exif_mark);
  if (!start.starts_with("\xff\xd8") || found == std::string_view::npos) return 1;
  const std::string_view tiff = start.substr(found + exif_mark.size());
  const auto number = [&](std::size_t offset, std::size_t bytes) {
    std::size_t value = 0;
    for (std::size_t i = 0; i < bytes && offset + bytes <= tiff.size(); ++i) {
      value = value << 8 | static_cast<std::uint8_t>(tiff[offset + (tiff.starts_with("MM") ? i : bytes - 1 - i)]);
    }
    return value;
  };
  // A directory is a count, then entries of 12 bytes: a tag, a type, a count and a value.
  constexpr std::size_t orientation_tag = 0x112;
  const std::size_t directory = number(4, 4);
  for (std::size_t i = 0; i < number(directory, 2); ++i) {
    const std::size_t entry = directory + 2 + 12 * i;
    const auto value = static_cast<int>(number(entry + 8, 2));
    if (number(entry, 2) == orientation_tag && value >= 1 && value <= 8) return value;
  }
  return 1;
}

inline Image upright(const Image& stored, int orientation) {
  const bool transposes = orientation >= 5;
  const bool flips_rows = orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7;
  const bool flips_columns = orientation == 2 || orientation == 3 || orientation == 7 || orientation == 8;
  Image image = transposes ? Image{stored.width, stored.height} : Image{stored.height, stored.width};
  for (int row = 0; row < stored.height; ++row) {
    for (int column = 0; column < stored.width; ++column) {
      const int y = flips_rows ? stored.height - 1 - row : row;
      const int x = flips_columns ? stored.width - 1 - column : column;
      std::copy_n(&stored.values[stored.offset(row, column)], Image::channels,
                  &image.values[transposes ? image.offset(x, y) : image.offset(y, x)]);
    }
  }
  return image;
}

inline Image load_image(const std::filesystem::path& path) {
  int width = 0;
  int height = 0;
  const std::unique_ptr<stbi_uc, decltype(&stbi_image_free)> decoded(
      stbi_load(path.c_str(), &width, &height, nullptr, Image::channels), stbi_image_free);
  if (!decoded || width < 1 || height < 1) {
    throw std::runtime_error("cannot load '" + path.string() +
                             "' as a JPEG, PNG, BMP or GIF image: " + (decoded ? "no pixels" : stbi_failure_reason()));
  }
  Image stored{height, width};
  std::copy_n(decoded.get(), stored.values.size(), stored.values.begin());

  // The Exif segment is the first or second of a file, and a segment has at most 64 KiB.
  std::string start(std::size_t{2} << 16, '\0');
  std::ifstream(path, std::ios::binary).read(start.data(), static_cast<std::streamsize>(start.size()));
  return upright(stored, exif_orientation(start));
}

}  // namespace photo
