#include "readers.hpp"

#include "ingot/formats/load_model.hpp"

namespace compiled {

ingot::Model load_model(const std::filesystem::path& path, const ingot::ImportOptions& options) {
  return ingot::load_model(path, options);
}

ingot::Model read_onnx(std::string_view bytes, const ingot::ImportOptions& options) {
  return ingot::read_onnx(bytes, options);
}

ingot::Model read_tflite(std::string_view bytes, const ingot::ImportOptions& options) {
  return ingot::read_tflite(bytes, options);
}

}  // namespace compiled
