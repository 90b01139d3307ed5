// Tells from its first bytes what a file is that was given in place of another.
#pragma once

#include <algorithm>
#include <cctype>
#include <cstddef>
#include <string>
#include <string_view>

#include "ingot/tensor/abi.hpp"

namespace ingot::inline INGOT_ABI::detail {

struct FileSignature {
  std::size_t offset;
  std::string_view bytes;
  std::string_view description;
};

INGOT_HIDDEN inline constexpr std::string_view git_lfs = "version https://git-lfs";

INGOT_HIDDEN inline constexpr FileSignature file_signatures[] = {
    {0, git_lfs, "a Git LFS pointer; `git lfs pull` fetches the real file"},
    {0, "PK\3\4", "a ZIP archive, such as an .npz, .keras or .task file or a PyTorch checkpoint"},
    {0, "\x1f\x8b\x08", "compressed with gzip; unpack it first"},
    {0, "\xfd\x37zXZ", "compressed with xz; unpack it first"},
    {0, "\x28\xb5\x2f\xfd", "compressed with zstd; unpack it first"},
    {4, "1AY&SY", "compressed with bzip2; unpack it first"},
    {257, "ustar", "a tar archive; unpack it first"},
    {0, "\x93NUMPY", "a .npy file"},
    {4, {"\0\0\0\0{\"", 6}, "a safetensors file, which holds weights and no graph"},
    {4, "TFL3", "a TFLite model"},
    {4, "TOSA", "a TOSA model"},
    {4, "ORTM", "in ONNX Runtime's own format; give the .onnx file that it was made from"},
    {0, "\x89HDF", "an HDF5 file, as Keras saves; convert it to TFLite or ONNX"},
    {0, "\x80\x02\x8a\x0a", "a PyTorch checkpoint; export the model to ONNX"},
    {0, "GGUF", "a GGUF file"},
};

/// How much of a file `file_description` needs.
INGOT_HIDDEN inline constexpr std::size_t signature_bytes = 512;

/// What a file that starts so is, as the end of "it is ...". Empty if its start does not tell.
inline std::string_view file_description(std::string_view start) {
  for (const auto& [offset, bytes, description] : file_signatures) {
    if (start.substr(std::min(offset, start.size())).starts_with(bytes)) return description;
  }
  // Text may open with a byte order mark and blank lines.
  std::string text(start.substr(std::min(start.find_first_not_of("\xEF\xBB\xBF \t\r\n"), start.size()), 9));
  for (char& letter : text) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  if (text == "<!doctype" || text.starts_with("<html")) return "a web page, perhaps from a failed download";
  return text.starts_with("<?xml") ? "XML, such as an OpenVINO model or the error of a failed download" : "";
}

}  // namespace ingot::inline INGOT_ABI::detail
