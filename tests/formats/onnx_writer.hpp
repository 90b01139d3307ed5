// Writes small ONNX models in memory.
#pragma once

#include <cstdint>
#include <protozero/pbf_writer.hpp>
#include <string>
#include <vector>

namespace onnx_writer {

using Floats = std::vector<float>;
using Integers = std::vector<std::int64_t>;
using Names = std::vector<std::string>;

enum TypeCode {
  float32 = 1,
  uint8 = 2,
  int8 = 3,
  int32 = 6,
  int64 = 7,
  boolean = 9,
  float16 = 10,
  float64 = 11,
  bfloat16 = 16,
  int4 = 22
};

/// A message, written field by field.
struct Message {
  std::string bytes;

  Message& text(int field, const std::string& value) {
    protozero::pbf_writer(bytes).add_string(field, value);
    return *this;
  }
  Message& child(int field, const Message& message) { return text(field, message.bytes); }
  Message& texts(int field, const Names& values) {
    for (const std::string& value : values) text(field, value);
    return *this;
  }
  Message& children(int field, const std::vector<Message>& messages) {
    for (const Message& message : messages) child(field, message);
    return *this;
  }
  Message& integers(int field, const Integers& values) {
    for (const std::int64_t value : values) protozero::pbf_writer(bytes).add_int64(field, value);
    return *this;
  }
  Message& integer(int field, std::int64_t value) { return integers(field, {value}); }
  Message& real(int field, float value) {
    protozero::pbf_writer(bytes).add_float(field, value);
    return *this;
  }
  Message& packed(int field, const Floats& values) {
    protozero::pbf_writer(bytes).add_packed_float(field, values.begin(), values.end());
    return *this;
  }
};

inline Message attribute(const std::string& name, int type) { return Message().text(1, name).integer(20, type); }
inline Message real(const std::string& name, float value) { return attribute(name, 1).real(2, value); }
inline Message integer(const std::string& name, std::int64_t value) { return attribute(name, 2).integer(3, value); }
inline Message text(const std::string& name, const std::string& value) { return attribute(name, 3).text(4, value); }
inline Message integers(const std::string& name, const Integers& values) {
  return attribute(name, 7).integers(8, values);
}

/// A tensor without its values.
inline Message tensor(const std::string& name, TypeCode type, const Integers& shape) {
  return Message().text(8, name).integer(2, type).integers(1, shape);
}

inline Message node(const std::string& operation, const Names& inputs, const Names& outputs,
                    const std::vector<Message>& attributes = {}) {
  return Message().text(4, operation).texts(1, inputs).texts(2, outputs).children(5, attributes);
}

/// A graph, and the model round it.
class OnnxGraph {
 public:
  /// An extent that does not begin with a digit is a symbol.
  OnnxGraph& symbolic_input(const std::string& name, const Names& extents, TypeCode type = float32) {
    Message shape;
    for (const std::string& extent : extents) {
      const bool is_number = extent[0] >= '0' && extent[0] <= '9';
      shape.child(1, is_number ? Message().integer(1, std::stoi(extent)) : Message().text(2, extent));
    }
    return port(11, name, Message().integer(1, type).child(2, shape));
  }
  OnnxGraph& input(const std::string& name, const Integers& shape, TypeCode type = float32) {
    Names extents;
    for (const std::int64_t extent : shape) extents.push_back(std::to_string(extent));
    return symbolic_input(name, extents, type);
  }
  OnnxGraph& output(const std::string& name, TypeCode type = float32) {
    return port(12, name, Message().integer(1, type));
  }

  OnnxGraph& initializer(const Message& message) { return field(5, message); }
  OnnxGraph& weight(const std::string& name, const Integers& shape, const Floats& values) {
    return initializer(tensor(name, float32, shape).packed(4, values));
  }
  OnnxGraph& list(const std::string& name, const Integers& values) {
    return initializer(tensor(name, int64, {std::ssize(values)}).integers(7, values));
  }

  OnnxGraph& add(const Message& message) { return field(1, message); }
  OnnxGraph& add(const std::string& operation, const Names& inputs, const std::string& result,
                 const std::vector<Message>& attributes = {}) {
    return add(node(operation, inputs, {result}, attributes));
  }

  Message as_attribute(const std::string& name) const { return attribute(name, 5).child(6, graph_); }
  std::string model(int opset = 17, const std::vector<Message>& functions = {}) const {
    return Message().integer(1, 8).child(7, graph_).child(8, Message().integer(2, opset)).children(25, functions).bytes;
  }

 private:
  OnnxGraph& field(int number, const Message& message) {
    graph_.child(number, message);
    return *this;
  }
  OnnxGraph& port(int number, const std::string& name, const Message& type) {
    return field(number, Message().text(1, name).child(2, Message().child(1, type)));
  }

  Message graph_;
};

}  // namespace onnx_writer
