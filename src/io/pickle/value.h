#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace osgar::io {

namespace pickle {
struct Graph;
struct Node;
}  // namespace pickle

constexpr int64_t kMaxPickleBytes = int64_t{4} << 30;
constexpr int64_t kMaxPickleValueCount = 16'000'000;  // an array counts as about 12, at any size

/// A value in a Python pickle of protocol 2 to 5: None, a number, text, a list, tuple, set or dict,
/// or a NumPy array. No code from the file is executed, and other classes are rejected.
///
///     const PickleValue file = PickleValue::load("clips.pkl");
///     const std::vector<float> xy = file["annotations"][0]["keypoint"].to_vector<float>();
///
/// An accessor for another type throws UserError, with the file and the value's key path.
/// Values are cheap to copy, share ownership of the file's bytes, and are thread-safe to read.
class PickleValue {
 public:
  static PickleValue load(const std::filesystem::path& path);
  /// `source` names the bytes in messages.
  static PickleValue parse(std::string bytes, std::string source);

  [[nodiscard]] bool is_none() const;
  [[nodiscard]] bool is_text() const;
  [[nodiscard]] bool is_dict() const;

  /// Converts a Python or NumPy integer, a bool, or a float with an integer value.
  [[nodiscard]] int64_t to_int() const;
  [[nodiscard]] std::string to_string() const;

  /// Returns the items of a list, tuple or set.
  [[nodiscard]] std::vector<PickleValue> get_items() const;
  PickleValue operator[](size_t index) const;

  /// Returns the (key, value) pairs of a dict, in the file's order.
  [[nodiscard]] std::vector<std::pair<PickleValue, PickleValue>> get_entries() const;
  [[nodiscard]] std::optional<PickleValue> find(std::string_view key) const;
  PickleValue operator[](std::string_view key) const;

  [[nodiscard]] const std::vector<int64_t>& get_shape() const;
  /// Returns the elements of an array in C order, of a flat list, or of a scalar.
  /// Number is float, double or int64_t.
  template <typename Number>
  [[nodiscard]] std::vector<Number> to_vector() const;

  /// Throws UserError: `<file>: <key path> <problem>`.
  [[noreturn]] void throw_invalid_value(std::string_view problem) const;

 private:
  PickleValue(std::shared_ptr<const pickle::Graph> graph, const pickle::Node* node,
              std::string key_path);

  [[noreturn]] void throw_type_error(std::string_view expected) const;
  template <typename Type>
  const Type& get_as(std::string_view expected) const;
  template <typename Number>
  Number to_number() const;
  PickleValue make_child(const pickle::Node* node, std::string_view key) const;

  std::shared_ptr<const pickle::Graph> graph_;
  const pickle::Node* node_;
  std::string key_path_;  // such as ["annotations"][3]; empty at the root
};

}  // namespace osgar::io
