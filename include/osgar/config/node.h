#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <span>
#include <string>
#include <vector>

namespace osgar {

/// A config tree as the user wrote it, with the source location of each value. Keys are
/// normalized, and a dotted key `a.b` is equivalent to `a: {b: ...}`.
struct ConfigNode {
  enum class Kind : uint8_t { kMap, kList, kScalar, kNull };

  Kind kind = Kind::kMap;
  std::string key = {};                       // within the parent map
  std::string text = {};                      // for kScalar
  std::vector<ConfigNode> children = {};      // for kMap and kList, in source order
  std::string source_location = {};           // "file.yaml:12" or "command line"
  std::filesystem::path base_directory = {};  // relative paths are resolved against it

  static ConfigNode make_scalar(std::string text);
  static ConfigNode make_list(std::span<const std::string> texts);

  /// Returns the node at the dotted `path` below this map, or null.
  [[nodiscard]] const ConfigNode* find(std::string_view path) const;
  /// Returns the node at the dotted `path`, which is inserted as an empty map if it is missing.
  ConfigNode& at(std::string_view path);
  void set(std::string_view path, ConfigNode value);
  void erase(std::string_view path);

  /// Applies `overrides`: maps are merged key by key, and other values are replaced. A map whose
  /// `name` changes is replaced too, since its other keys belong to the old name.
  void merge(const ConfigNode& overrides);

  /// Returns every value that is not a map as one line of YAML, keyed by its dotted path.
  [[nodiscard]] std::map<std::string, std::string> flatten() const;
  [[nodiscard]] std::string to_yaml() const;
};

}  // namespace osgar
