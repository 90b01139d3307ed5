// Reads a model file in whichever format its content shows.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "ingot/formats/input_file.hpp"
#include "ingot/formats/model.hpp"
#include "ingot/formats/onnx/reader.hpp"
#include "ingot/formats/tflite/reader.hpp"
#include "ingot/formats/tosa/reader.hpp"

namespace ingot::inline INGOT_ABI {

/// Reads an ONNX, TFLite or TOSA file, whatever its name. Throws an `Error` that names the file and the cause.
inline Model load_model(const std::filesystem::path& path, const ImportOptions& options = {}) {
  detail::InputFile file(path);
  const bool is_tflite = detail::has_identifier(file.start(), "TFL3");
  const bool is_tosa = detail::has_identifier(file.start(), "TOSA");
  // ONNX has no signature, but writers begin with the field that holds its version. A length, as in safetensors, may
  // begin with the same byte.
  const bool is_onnx = file.start().front() == '\x08' && !detail::has_identifier(file.start(), {"\0\0\0\0", 4});
  if (!is_tflite && !is_tosa && !is_onnx) file.reject_as_not("TFLite, ONNX or TOSA");
  const std::string bytes = file.read_text(file.remaining(), "the model");
  try {
    if (is_tflite) return read_tflite(bytes, options);
    if (is_tosa) return read_tosa(bytes, options);
    return read_onnx(bytes, options, path);
  } catch (const Error& error) {
    file.reject(error);
  }
}

}  // namespace ingot::inline INGOT_ABI
