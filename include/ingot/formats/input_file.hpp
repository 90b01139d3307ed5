// A binary file read with every length checked, whose errors name the file and the cause.
#pragma once

#include <algorithm>
#include <bit>
#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <limits>
#include <span>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>

#include "ingot/formats/file_signatures.hpp"
#include "ingot/formats/raw_values.hpp"
#include "ingot/tensor/error.hpp"
#include "ingot/tensor/tensor_data.hpp"

namespace ingot::inline INGOT_ABI::detail {

class InputFile {
 public:
  explicit InputFile(std::filesystem::path path) : path_(std::move(path)) {
    std::error_code error;
    size_ = std::filesystem::file_size(path_, error);
    if (error) reject(error.message());
    stream_.open(path_, std::ios::binary);
    if (!stream_) reject(std::generic_category().message(errno));
    if (size_ == 0) reject("the file is empty");
    start_ = read_text(std::min<std::uint64_t>(size_, signature_bytes), "the start");
    position_ = 0;
    stream_.seekg(0);
  }

  /// The first bytes, by which a format is known.
  std::string_view start() const { return start_; }
  std::uint64_t remaining() const { return size_ - position_; }

  [[noreturn]] void reject(const Error& cause) const { fail(Error("cannot load '" + path_.string() + "': ", cause)); }
  [[noreturn]] void reject(const std::string& cause) const { reject(Error(cause)); }

  /// Rejects a file that is not in the given format, saying what it is where its first bytes tell.
  [[noreturn]] void reject_as_not(const std::string& format) const {
    const std::string_view description = file_description(start_);
    reject(description.empty() ? "it is not a " + format + " file" : joined({"it is ", description}));
  }

  /// In this and the other reads, `what` names the part of the file for the error.
  std::string read_text(std::uint64_t bytes, const std::string& what) {
    require(bytes, what);
    std::string text(bytes, '\0');
    read(std::as_writable_bytes(std::span(text)));
    return text;
  }

  std::uint64_t read_little_endian(int bytes, const std::string& what) {
    const std::string digits = read_text(bytes, what);
    std::uint64_t value = 0;
    for (int i = bytes - 1; i >= 0; --i) value = value << 8 | static_cast<unsigned char>(digits[i]);
    return value;
  }

  /// Reads dense values into an allocation of their own, in this machine's byte order.
  TensorData read_tensor(const TensorInfo& info, std::endian byte_order, const std::string& what) {
    require(info.bytes(), what);
    TensorData tensor(info);
    const std::span<std::byte> bytes = tensor.bytes();
    read(bytes);
    if (byte_order != std::endian::native) {
      const std::size_t width = size_of(info.type);
      for (std::size_t i = 0; i < bytes.size(); i += width) std::ranges::reverse(bytes.subspan(i, width));
    }
    return with_plain_booleans(tensor);
  }

  void skip(std::uint64_t bytes, const std::string& what) {
    require(bytes, what);
    position_ += bytes;
    stream_.seekg(static_cast<std::streamoff>(position_));
  }

  /// The shape with the extents that the file gives, if a tensor can have it.
  Shape checked_shape(std::span<const std::uint64_t> extents, const std::string& what) const {
    if (extents.size() > max_rank) {
      reject(what + " has " + std::to_string(extents.size()) + " axes, and the limit is " + std::to_string(max_rank));
    }
    Shape shape;
    for (const std::uint64_t extent : extents) {
      shape.push_back(static_cast<int>(std::min<std::uint64_t>(extent, std::numeric_limits<int>::max())));
    }
    if (!within_limits(shape)) reject(what + " has more than " + std::to_string(max_elements) + " elements");
    return shape;
  }

  void require_end() const {
    if (remaining() > 0) reject(std::to_string(remaining()) + " bytes follow the values that its header describes");
  }

 private:
  /// Comes before each allocation, so that a damaged length cannot ask for more memory than the file's size.
  void require(std::uint64_t bytes, const std::string& what) const {
    if (bytes <= remaining()) return;
    reject("the file is truncated: " + what + " needs " + std::to_string(bytes) + " bytes, and " +
           std::to_string(remaining()) + " are left");
  }

  void read(std::span<std::byte> bytes) {
    stream_.read(reinterpret_cast<char*>(bytes.data()), static_cast<std::streamsize>(bytes.size()));
    if (!stream_) reject("reading failed after byte " + std::to_string(position_));
    position_ += bytes.size();
  }

  std::filesystem::path path_;
  std::ifstream stream_;
  std::string start_;
  std::uint64_t size_ = 0;
  std::uint64_t position_ = 0;
};

}  // namespace ingot::inline INGOT_ABI::detail
