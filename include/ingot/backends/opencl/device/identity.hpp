// Recognises a device's vendor, family and model from the strings that its driver reports.
#pragma once

#include <initializer_list>
#include <string_view>

#include "ingot/tensor/abi.hpp"

namespace ingot::inline INGOT_ABI::detail::opencl {

enum class Vendor { any, amd, arm, intel, nvidia, qualcomm };
enum class Family { any, adreno, bifrost, cpu, hopper, valhall };

constexpr std::string_view name_of(Vendor vendor) {
  constexpr std::string_view names[] = {"any", "amd", "arm", "intel", "nvidia", "qualcomm"};
  return names[static_cast<int>(vendor)];
}

constexpr std::string_view name_of(Family family) {
  constexpr std::string_view names[] = {"any", "adreno", "bifrost", "cpu", "hopper", "valhall"};
  return names[static_cast<int>(family)];
}

/// What a device is, as far as it is known. As the key of a table row, `any` and an empty model match every device.
struct Identity {
  Vendor vendor = Vendor::any;
  Family family = Family::any;
  std::string_view model = {};

  constexpr bool operator==(const Identity&) const = default;
};

constexpr bool is_word_character(char c) {
  return (c >= '0' && c <= '9') || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

/// The first of `words` that `text` holds as a whole word, so that "G71" is not found in "Mali-G710"; or nothing.
constexpr std::string_view find_word(std::string_view text, std::initializer_list<std::string_view> words) {
  for (const std::string_view word : words) {
    for (std::size_t at = 0, end = word.size(); end <= text.size(); ++at, ++end) {
      const bool starts = at == 0 || !is_word_character(text[at - 1]);
      const bool ends = end == text.size() || !is_word_character(text[end]);
      if (starts && ends && text.substr(at, word.size()) == word) return word;
    }
  }
  return {};
}

/// `name` and `vendor` are CL_DEVICE_NAME and CL_DEVICE_VENDOR.
constexpr Identity identify(std::string_view name, std::string_view vendor, bool is_cpu) {
  const auto mentions = [&](std::initializer_list<std::string_view> words) {
    return !find_word(name, words).empty() || !find_word(vendor, words).empty();
  };
  // A processor's maker says nothing about it that the same maker's GPU rows could use.
  if (is_cpu) return {.family = Family::cpu};
  if (mentions({"NVIDIA"})) {
    const std::string_view model = find_word(name, {"H100", "H200", "H800", "H20", "GH200"});
    return {Vendor::nvidia, model.empty() ? Family::any : Family::hopper, model};
  }
  if (mentions({"Mali", "Immortalis"})) {
    const std::string_view bifrost = find_word(name, {"G31", "G51", "G52", "G71", "G72", "G76"});
    if (!bifrost.empty()) return {Vendor::arm, Family::bifrost, bifrost};
    const std::string_view valhall =
        find_word(name, {"G57", "G68", "G77", "G78", "G78AE", "G310", "G510", "G610", "G615", "G710", "G715", "LODX"});
    return {Vendor::arm, valhall.empty() ? Family::any : Family::valhall, valhall};
  }
  if (mentions({"Adreno", "QUALCOMM"})) return {Vendor::qualcomm, Family::adreno};
  if (mentions({"Intel"})) return {Vendor::intel};
  if (mentions({"AMD", "Advanced Micro Devices", "Radeon"})) return {Vendor::amd};
  return {};
}

}  // namespace ingot::inline INGOT_ABI::detail::opencl
