#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

namespace osgar::io::pickle {

struct Node;

struct None {};
struct Text {
  std::string_view bytes;  // of a str, in UTF-8, or of a bytes object
};
struct List {
  std::vector<Node*> items;
};
struct Dict {
  std::vector<Node*> items;  // key, value, key, value, ...
};
/// An allowed Python global. `construct` emulates a call to it.
struct Global {
  Node (*construct)(struct Graph& graph, const List& arguments);
};
struct DType {
  char kind = 0;     // NumPy's type code: f, i, u, b, U, O, ...
  int64_t size = 0;  // in bytes
  bool is_big_endian = false;

  [[nodiscard]] bool is_numeric() const;
};
struct Array {
  DType dtype;
  std::vector<int64_t> shape;
  std::vector<int64_t> strides;  // in elements
  std::string_view bytes;        // validated against the shape, if the type is numeric
};

struct Node {
  std::variant<None, int64_t, double, Text, List, Dict, Global, DType, std::unique_ptr<Array>>
      value;
};

/// Owns every value of a file. Nodes only point to each other, so neither deep nesting nor a
/// cycle leads to recursion.
struct Graph {
  std::string source;
  std::string bytes;
  std::deque<Node> nodes;
  std::deque<std::string> decoded_buffers;  // the text and data that cannot be a view of `bytes`
  size_t decoded_size = 0;
  int64_t value_count = 0;

  /// Throws UserError once `value_count` exceeds kMaxPickleValueCount.
  void add_value_count(int64_t increment);
  [[noreturn]] void throw_corrupt(std::string_view problem) const;

  template <typename Type>
  Type& get_as(Node* node) const {
    if (Type* value = std::get_if<Type>(&node->value)) return *value;
    throw_corrupt("an operand has an unexpected type");
  }
};

/// Throws UserError unless `prefix` starts with the header of protocol 2 to 5.
void check_protocol(std::string_view prefix, const std::string& source);

const Node* unpickle(Graph& graph);

/// Returns `module.name`. Throws UserError unless it is a built-in container or NumPy array type.
Global find_global(const Graph& graph, std::string_view module, std::string_view name);

/// Emulates `__setstate__` of an array or a dtype.
void set_state(Graph& graph, Node* target, const List& state);

/// Returns the elements of a numeric array in C order, or nullopt if convert_number() fails.
template <typename Number>
std::optional<std::vector<Number>> decode_elements(const Array& array);

/// Returns `value` as a Number, or nullopt if that is an integer type which cannot represent it.
template <typename Number, typename Source>
std::optional<Number> convert_number(Source value) {
  if constexpr (std::is_integral_v<Number> && !std::is_integral_v<Source>) {
    const bool in_range = value > -0x1p63 && value < 0x1p63;
    if (!in_range || static_cast<Source>(static_cast<Number>(value)) != value) return std::nullopt;
  } else if constexpr (std::is_integral_v<Number> && std::is_same_v<Source, uint64_t>) {
    if (value > INT64_MAX) return std::nullopt;
  }
  return static_cast<Number>(value);
}

}  // namespace osgar::io::pickle
