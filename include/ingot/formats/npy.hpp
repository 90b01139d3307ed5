// Reads and writes NumPy's .npy files.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <filesystem>
#include <ostream>
#include <string>
#include <string_view>
#include <system_error>
#include <type_traits>

#include "ingot/formats/input_file.hpp"
#include "ingot/formats/npy_header.hpp"
#include "ingot/formats/output_folder.hpp"
#include "ingot/tensor/error.hpp"
#include "ingot/tensor/tensor_data.hpp"
#include "ingot/tensor/weights.hpp"

namespace ingot::inline INGOT_ABI {
namespace detail {

INGOT_HIDDEN inline constexpr std::string_view npy_magic = "\x93NUMPY";

/// The tensor in C order, given one whose values were stored with the first axis varying fastest.
inline TensorData from_fortran_order(const TensorData& stored) {
  const Shape& shape = stored.shape();
  Shape strides;
  for (int axis = 0; axis < shape.rank; ++axis) strides.push_back(static_cast<int>(shape.size(0, axis)));
  TensorData result(stored.info());
  const std::size_t width = size_of(stored.info().type);
  for (std::int64_t i = 0; i < shape.size(); ++i) {
    std::memcpy(&result.bytes()[i * width], &stored.bytes()[offset_at(i, shape, strides) * width], width);
  }
  return result;
}

/// A function that writes the tensor to a stream. The path is for messages.
inline auto npy_writer(const std::filesystem::path& path, const TensorRef& tensor) {
  const std::string failure = "cannot save '" + path.string() + "': ";
  if (tensor.data == nullptr && tensor.info.size() > 0) fail(failure + "the tensor has no values");
  std::string header = npy_dictionary(tensor.info);
  if (header.empty()) fail(failure + "NumPy has no type for " + name_of(tensor.info.type));

  // Spaces and a newline end the header, so that the values start at a multiple of 64 bytes.
  constexpr std::size_t prefix_bytes = npy_magic.size() + 4;
  header.resize(round_up(prefix_bytes + header.size() + 1, 64) - prefix_bytes, ' ');
  header.back() = '\n';

  return [header, tensor](std::ostream& file) {
    file << npy_magic << '\1' << '\0' << static_cast<char>(header.size() % 256)
         << static_cast<char>(header.size() / 256) << header;
    file.write(tensor.as<char>(), static_cast<std::streamsize>(tensor.info.bytes()));
  };
}

}  // namespace detail

/// Loads an array of versions 1 to 3 of the format, in either byte order and either order of axes.
inline TensorData load_npy(const std::filesystem::path& path) {
  detail::InputFile file(path);
  const std::string magic = file.read_text(std::min<std::uint64_t>(file.remaining(), detail::npy_magic.size()), "");
  if (!detail::npy_magic.starts_with(magic)) file.reject_as_not(".npy");
  const std::uint64_t version = file.read_little_endian(2, "the version") % 256;
  if (version < 1 || version > 3) file.reject("version " + std::to_string(version) + " of .npy is not supported");

  const std::uint64_t header_bytes = file.read_little_endian(version == 1 ? 2 : 4, "the header's length");
  const detail::NpyHeader header = detail::NpyHeaderParser(file.read_text(header_bytes, "the header"), file).parse();
  const TensorData stored = file.read_tensor(header.info, header.byte_order, "the array");
  file.require_end();
  return header.fortran_order ? detail::from_fortran_order(stored) : stored;
}

/// Loads each `NAME.npy` of a folder as the weight `NAME`. Other files, and hidden ones, are passed over.
inline Weights load_npy_folder(const std::filesystem::path& folder, FilterLayout layout = FilterLayout::by_shape) {
  Weights weights(layout);
  std::error_code error;
  for (std::filesystem::directory_iterator entry(folder, error), end; !error && entry != end; entry.increment(error)) {
    // macOS leaves a "._NAME.npy" of attributes beside each file that it archives.
    const std::string name = entry->path().stem().string();
    if (entry->path().extension() == ".npy" && !name.starts_with('.')) weights.set(name, load_npy(entry->path()));
  }
  if (error || weights.size() == 0) {
    detail::fail("cannot load '" + folder.string() + "': " + (error ? error.message() : "it holds no .npy files"));
  }
  return weights;
}

/// Writes a tensor in version 1 of the format. A failure leaves no file, and keeps an older one.
inline void save_npy(const std::filesystem::path& path, const TensorRef& tensor) {
  save_file(path, detail::npy_writer(path, tensor));
}

inline void save_npy(const std::filesystem::path& path, const TensorData& tensor) { save_npy(path, tensor.ref()); }

/// Writes a view, such as a network's output.
template <class TensorView>
  requires requires(const TensorView& view) { Shape(view.shape()), view.data(); }
void save_npy(const std::filesystem::path& path, const TensorView& view) {
  save_npy(path, TensorRef{{element_type<std::remove_cvref_t<decltype(*view.data())>>, view.shape()}, view.data()});
}

}  // namespace ingot::inline INGOT_ABI
