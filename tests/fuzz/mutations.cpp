// Changes to files that leave them well-formed, so that the search gets past the parsers.
#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstring>
#include <limits>
#include <map>
#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>
#include <vector>

#include "targets.hpp"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size, std::size_t room);

namespace fuzz {
namespace {

void mutate_bytes(std::string& bytes) {
  const std::size_t size = bytes.size();
  bytes.resize(size + 32);
  bytes.resize(LLVMFuzzerMutate(reinterpret_cast<std::uint8_t*>(bytes.data()), size, bytes.size()));
}

/// Changes one aligned number.
template <class Integer>
void mutate_word(std::string& bytes, Random& random) {
  if (bytes.size() < sizeof(Integer)) return;
  char* const place = bytes.data() + random() % (bytes.size() / sizeof(Integer)) * sizeof(Integer);
  Integer word = 0;
  std::memcpy(&word, place, sizeof word);
  const bool seems_real = sizeof word == sizeof(float) && (word >> 24 & 0x7F) > 0x30 && (word >> 24 & 0x7F) < 0x50;
  word = seems_real ? std::bit_cast<std::int32_t>(awkward_real(random))
                    : static_cast<Integer>(changed_number(word, random));
  std::memcpy(place, &word, sizeof word);
}

/// Changes the text that follows its length, which is stored in `width` bytes from `at` on.
void mutate_header(std::string& bytes, std::size_t at, std::size_t width, Random& random) {
  if (bytes.size() < at + width) return;
  std::uint64_t length = 0;
  std::memcpy(&length, &bytes[at], width);
  std::string header = bytes.substr(at + width, length);
  const std::size_t before = header.size();
  const std::size_t digit = header.find_first_of("0123456789", random() % (before + 1));
  if (digit != std::string::npos && random() % 2 == 0) {
    header.replace(digit, 1, std::to_string(changed_number(header[digit] - '0', random)));
  } else {
    mutate_bytes(header);
  }
  length = header.size();
  std::memcpy(&bytes[at], &length, width);
  bytes.replace(at + width, before, header);
}

using Wire = protozero::pbf_wire_type;

/// A field of Protocol Buffers. `kind` names the message that it holds, if it holds one.
struct Field {
  std::uint32_t number = 0;
  Wire wire = Wire::length_delimited;
  std::string_view kind = {};
  std::int64_t integer = 0;
  std::string text = {};
  std::vector<Field> fields = {};
};

std::string_view kind_inside(std::string_view kind, int number) {
  static const std::map<std::pair<std::string_view, int>, std::string_view> kinds{
      {{"model", 7}, "graph"},     {{"model", 8}, "opset"},        {{"model", 25}, "function"},
      {{"graph", 1}, "node"},      {{"graph", 5}, "tensor"},       {{"graph", 11}, "port"},
      {{"graph", 12}, "port"},     {{"node", 5}, "attribute"},     {{"attribute", 5}, "tensor"},
      {{"attribute", 6}, "graph"}, {{"tensor", 13}, "entry"},      {{"port", 2}, "type"},
      {{"type", 1}, "dense"},      {{"dense", 2}, "shape"},        {{"shape", 1}, "extent"},
      {{"function", 7}, "node"},   {{"function", 11}, "attribute"}};
  const auto found = kinds.find({kind, number});
  return found == kinds.end() ? "" : found->second;
}

void parse(Field& message) {
  for (protozero::pbf_reader reader(message.text); reader.next();) {
    Field& field = message.fields.emplace_back(Field{reader.tag(), reader.wire_type()});
    if (field.wire == Wire::varint) field.integer = reader.get_int64();
    if (field.wire == Wire::fixed32) field.integer = reader.get_sfixed32();
    if (field.wire == Wire::fixed64) field.integer = reader.get_sfixed64();
    if (field.wire != Wire::length_delimited) continue;
    if (message.kind == "tensor" && field.number == 7) {  // Unpacked, each integer can change alone.
      message.fields.pop_back();
      for (const std::int64_t value : reader.get_packed_int64()) message.fields.push_back({7, Wire::varint, {}, value});
      continue;
    }
    field.text = reader.get_string();
    field.kind = kind_inside(message.kind, static_cast<int>(field.number));
    if (!field.kind.empty()) parse(field);
  }
}

std::string written(const Field& message) {
  if (message.kind.empty()) return message.text;
  std::string bytes;
  protozero::pbf_writer writer(bytes);
  for (const Field& field : message.fields) {
    if (field.wire == Wire::varint) writer.add_int64(field.number, field.integer);
    if (field.wire == Wire::fixed32) writer.add_sfixed32(field.number, static_cast<std::int32_t>(field.integer));
    if (field.wire == Wire::fixed64) writer.add_sfixed64(field.number, field.integer);
    if (field.wire == Wire::length_delimited) writer.add_string(field.number, written(field));
  }
  return bytes;
}

using Place = std::pair<Field*, std::size_t>;

/// Lists each field, and numbers several times, as most faults lie with them.
void list_places(Field& message, std::vector<Place>& places) {
  for (std::size_t i = 0; i < message.fields.size(); ++i) {
    Field& field = message.fields[i];
    const bool is_values = message.kind == "tensor" && (field.number == 4 || field.number == 7);
    const bool is_number = is_values || message.kind == "extent" ||
                           (message.kind == "attribute" && field.number <= 8 && field.wire != Wire::length_delimited);
    places.insert(places.end(), is_number ? 6 : 1, {&message, i});
    list_places(field, places);
  }
}

void mutate_value(std::string_view kind, Field& field, Random& random) {
  if (field.wire == Wire::fixed32) {
    field.integer = std::bit_cast<std::int32_t>(awkward_real(random));
  } else if (field.wire != Wire::length_delimited) {
    field.integer = changed_number(field.integer, random);
  } else if (kind == "tensor" && field.number == 4) {
    mutate_word<std::int32_t>(field.text, random);
  } else {
    mutate_bytes(field.text);
  }
}

}  // namespace

float awkward_real(Random& random) {
  constexpr float infinity = std::numeric_limits<float>::infinity();
  constexpr float reals[] = {0,      0.5F, 1,    2,     1e-3F,    1e-20F,
                             1e-44F, 1e6F, 3e9F, 3e38F, infinity, std::numeric_limits<float>::quiet_NaN()};
  return any_of(reals, random) * (random() % 4 == 0 ? -1.0F : 1.0F);
}

std::int64_t changed_number(std::int64_t old, Random& random) {
  constexpr int edges[] = {7, 8, 15, 16, 20, 29, 30, 30, 31, 31, 32, 62, 63, 63};
  const std::uint64_t nudge = static_cast<std::uint64_t>(random() % 3) - 1;
  const std::uint64_t edge = std::uint64_t{1} << any_of(edges, random);
  const std::uint64_t choices[] = {
      old + std::uint64_t{1},          old - std::uint64_t{1}, nudge,    random() % 20, random() % 200,
      0 - std::uint64_t{random() % 8}, edge + nudge,           edge - 1, nudge - edge};
  return static_cast<std::int64_t>(any_of(choices, random));
}

void mutate_npy(std::string& bytes, Random& random) { mutate_header(bytes, 8, 2, random); }

void mutate_safetensors(std::string& bytes, Random& random) { mutate_header(bytes, 0, 8, random); }

void mutate_words(std::string& bytes, Random& random) {
  if (random() % 3 == 0 && bytes.size() >= 8) return mutate_word<std::int64_t>(bytes, random);
  mutate_word<std::int32_t>(bytes, random);
}

void mutate_onnx(std::string& bytes, Random& random) {
  Field model{.kind = "model", .text = bytes};
  parse(model);
  std::vector<Place> places;
  list_places(model, places);
  if (places.empty()) return mutate_bytes(bytes);
  const auto [message, index] = any_of(places, random);
  Field field = message->fields[index];
  const auto at = message->fields.begin() + static_cast<std::ptrdiff_t>(index);
  const auto choice = random() % 10;
  if (choice == 0) {
    message->fields.erase(at);
  } else if (choice == 1) {
    message->fields.insert(at, field);
  } else if (choice <= 3 || !field.kind.empty()) {  // Another field of its kind, such as the name of another value.
    std::erase_if(places, [&, kind = message->kind](const Place& other) {
      return other.first->kind != kind || other.first->fields[other.second].number != field.number;
    });
    const Place other = any_of(places, random);
    *at = Field(other.first->fields[other.second]);
  } else {
    mutate_value(message->kind, *at, random);
  }
  bytes = written(model);
}

}  // namespace fuzz
