#pragma once

#include "osgar/config/node.h"

namespace osgar {

/// The source location of overrides. It has no line numbers, and a repeated key replaces the first.
constexpr std::string_view kOverrideSource = "command line";

/// The size of parsed YAML after its aliases are expanded.
struct YamlSize {
  int node_count = 0;
  size_t byte_count = 0;  // of the keys and scalars
};

/// Parses one YAML value of any kind. `source` names `text` in source locations and errors.
/// It adds its size to `total_size`, so that several values can share the size limits.
ConfigNode parse_yaml_value(const std::string& text, const std::string& source,
                            const std::filesystem::path& base_directory, YamlSize& total_size);

/// These parse a config, and throw UserError unless its root is a map.
ConfigNode parse_yaml(const std::string& text, const std::string& source,
                      const std::filesystem::path& base_directory = {});
ConfigNode load_yaml(const std::filesystem::path& path);

/// Inserts `value` into `map`. Throws UserError if `dotted_key` is malformed or a duplicate.
void insert_dotted_key(ConfigNode& map, const std::string& dotted_key, ConfigNode value);

}  // namespace osgar
