// A generated model's weights as a safetensors file.
#pragma once

#include <cstdint>
#include <functional>
#include <ostream>
#include <string>
#include <string_view>
#include <utility>

#include "ingot/formats/cpp/stored_weights.hpp"

namespace ingot::inline INGOT_ABI::detail::cpp {

class WeightFile {
 public:
  explicit WeightFile(Weights weights) : weights_(std::move(weights)) {
    header_ = R"({"__metadata__":{"ingot_format":")" + std::to_string(format_version) + "\"}";
    for (const auto& [name, tensor] : weights_) add_entry(name, tensor.info());
    header_ += "}";
    header_.resize(round_up(header_.size(), 8), ' ');
  }

  const Weights& weights() const { return weights_; }
  std::uint64_t header_digest() const { return digest_of(header_); }
  std::uint64_t values_offset() const { return 8 + header_.size(); }
  std::uint64_t values_bytes() const { return values_bytes_; }

  /// Changes with any value.
  std::uint64_t content_hash() const {
    std::uint64_t hash = header_digest();
    for (const auto& [name, tensor] : weights_) hash = hash * 31 + std::hash<std::string_view>()(bytes_of(tensor));
    return hash;
  }

  void write(std::ostream& out) const {
    for (int byte = 0; byte < 8; ++byte) out.put(static_cast<char>(std::uint64_t{header_.size()} >> 8 * byte));
    out << header_;
    for (const auto& [name, tensor] : weights_) out << bytes_of(tensor);
  }

 private:
  static std::string_view bytes_of(const TensorData& tensor) {
    return {tensor.ref().as<char>(), tensor.info().bytes()};
  }

  /// A name may hold any bytes, so those that JSON or the format would not take as they are become %XX.
  static std::string key_of(const std::string& name) {
    constexpr std::string_view digits = "0123456789ABCDEF";
    std::string key;
    for (const unsigned char byte : name) {
      const bool plain =
          byte >= ' ' && byte <= '~' && byte != '"' && byte != '\\' && byte != '%' && name != "__metadata__";
      key += plain ? std::string(1, static_cast<char>(byte)) : std::string{'%', digits[byte / 16], digits[byte % 16]};
    }
    return key;
  }

  void add_entry(const std::string& name, const TensorInfo& info) {
    std::string type = name_of(info.type);
    for (char& c : type) c = c >= 'a' ? static_cast<char>(c - 'a' + 'A') : c;
    header_ += ",\"" + key_of(name) + R"(":{"dtype":")" + type + R"(","shape":)" + to_name(info.shape).str() +
               R"(,"data_offsets":[)" + std::to_string(values_bytes_) + "," +
               std::to_string(values_bytes_ + info.bytes()) + "]}";
    values_bytes_ += info.bytes();
  }

  Weights weights_;
  std::string header_;
  std::uint64_t values_bytes_ = 0;
};

}  // namespace ingot::inline INGOT_ABI::detail::cpp
