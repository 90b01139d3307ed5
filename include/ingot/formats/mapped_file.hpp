// A whole file in memory, of which only the pages that are being read take room.
#pragma once

#include <algorithm>
#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <system_error>

#include "ingot/formats/input_file.hpp"

#if defined(__unix__) || defined(__APPLE__)
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>
#endif

namespace ingot::inline INGOT_ABI::detail {

class MappedFile final : public FileMapping {
 public:
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;

  std::string_view bytes() const { return bytes_; }

#if defined(__unix__) || defined(__APPLE__)
  /// `file` is the one at `path`, of which nothing has been read.
  MappedFile(const std::filesystem::path& path, InputFile& file) {
    const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC);
    void* const start = mmap(nullptr, file.remaining(), PROT_READ, MAP_PRIVATE, descriptor, 0);
    const int error = errno;
    close(descriptor);
    if (start == MAP_FAILED) file.reject("it cannot be mapped: " + std::generic_category().message(error));
    bytes_ = {static_cast<const char*>(start), static_cast<std::size_t>(file.remaining())};
  }
  ~MappedFile() override { munmap(const_cast<char*>(bytes_.data()), bytes_.size()); }

  /// A fault maps up to a huge page round it, so this drops whole ones.
  void drop_pages(const void* first, std::size_t bytes) const override {
    constexpr std::size_t around = 2 << 20;
    if (bytes < around / 128) return;
    const std::size_t offset = static_cast<const char*>(first) - bytes_.data();
    const std::size_t start = offset - offset % around;
    const std::size_t end = std::min(round_up(offset + bytes, around), bytes_.size());
    madvise(const_cast<char*>(bytes_.data()) + start, end - start, MADV_DONTNEED);
  }
#else
  MappedFile(const std::filesystem::path& /*path*/, InputFile& file)
      : text_(file.read_text(file.remaining(), "the model")), bytes_(text_) {}
  void drop_pages(const void* /*first*/, std::size_t /*bytes*/) const override {}

 private:
  std::string text_;
#endif

 private:
  std::string_view bytes_;
};

}  // namespace ingot::inline INGOT_ABI::detail
