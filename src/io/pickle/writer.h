#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <utility>
#include <vector>

namespace osgar::io {

/// Serializes a value as a Python pickle of protocol 3.
class PickleWriter {
 public:
  using Entry = std::pair<PickleWriter, PickleWriter>;

  static PickleWriter make_integer(int64_t value);
  static PickleWriter make_tuple(const std::vector<int64_t>& values);
  /// Returns a float64 NumPy array. `values` are in C order.
  static PickleWriter make_array(const std::vector<int64_t>& shape, std::span<const double> values);
  static PickleWriter make_dict(std::span<const Entry> entries);

  void save(const std::filesystem::path& path) const;

 private:
  explicit PickleWriter(std::string opcodes) : opcodes_(std::move(opcodes)) {}

  std::string opcodes_;  // executing them pushes the value
};

}  // namespace osgar::io
