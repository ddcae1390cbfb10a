#pragma once

#include <span>

#include "osgar/config/node.h"

namespace osgar::run {

/// Holds a YAML file of configs/, embedded so that the library needs no data files at run time.
struct BuiltinConfig {
  std::string_view name;
  std::string_view text;

  /// Returns the comment on the first line of `text`.
  [[nodiscard]] std::string_view get_summary() const { return text.substr(2, text.find('\n') - 2); }
};

std::span<const BuiltinConfig> get_builtin_configs();
std::span<const BuiltinConfig> get_builtin_sweeps();

inline bool is_builtin_node(const ConfigNode& node) { return node.base_directory.empty(); }

struct BuiltinConfigSet {
  std::span<const BuiltinConfig> configs;
  std::string_view kind;       // "config" or "sweep", for error messages
  std::string_view directory;  // in the source tree, for source locations
};

/// Loads the file `name` from `builtin_set` or, if it is not there, from `directory`.
ConfigNode load_named_config(const std::string& name, const BuiltinConfigSet& builtin_set,
                             const std::filesystem::path& directory = {},
                             const std::string& error_prefix = "");

/// Merges `overlay` into `config`. A `recipe` key in `overlay` first erases the recipe sections,
/// unless it is only the default of a built-in dataset config, which yields to the user's choice.
void merge_config(ConfigNode& config, const ConfigNode& overlay);

/// Returns `config` merged over its base recipe: `recommended` if it has no `recipe` key, or the
/// built-in recipe that it names if it has no model.name.
ConfigNode apply_recipe(ConfigNode config);

ConfigNode resolve_extends(ConfigNode config);

/// Merges the comma-separated YAML files or built-in `config_names`. Later ones take precedence.
ConfigNode load_config(const std::string& config_names);

}  // namespace osgar::run
