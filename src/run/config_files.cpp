#include "run/config_files.h"

#include <algorithm>
#include <mutex>
#include <utility>

#include "base/log.h"
#include "base/strings.h"
#include "config/yaml.h"
#include "osgar/base/error.h"
#include "osgar/config/section.h"
#include "run/migration.h"

namespace osgar::run {
namespace fs = std::filesystem;
namespace {

constexpr std::string_view kRecipeSections[] = {"features", "model", "method",
                                                "score",    "train", "augment"};
constexpr int kMaxFileCount = 100;
/// Ends the source location of a `recipe` key that a built-in dataset config inherited. The mark is
/// in the node so that it survives merges, including those of a sweep.
constexpr std::string_view kDefaultRecipeSuffix = " (default)";

bool has_default_recipe(const ConfigNode& config) {
  const ConfigNode* recipe = config.find("recipe");
  return recipe != nullptr && recipe->source_location.ends_with(kDefaultRecipeSuffix);
}

/// Returns `config` without its `recipe` key, and without built-in values in the recipe sections.
ConfigNode remove_builtin_recipe(ConfigNode config) {
  config.erase("recipe");
  for (const auto& [key, value] : config.flatten()) {
    const bool is_recipe_key = std::ranges::count(kRecipeSections, split_text(key, ".")[0]) > 0;
    if (is_recipe_key && is_builtin_node(*config.find(key))) config.erase(key);
  }
  return config;
}

/// Merges the next `overlay` of a list of configs, and logs if it replaces a chosen recipe.
void merge_listed_config(ConfigNode& config, const ConfigNode& overlay) {
  const ConfigNode* old_recipe = config.find("recipe");
  const ConfigNode* new_recipe = overlay.find("recipe");
  if (old_recipe != nullptr && new_recipe != nullptr && old_recipe->text != new_recipe->text &&
      !has_default_recipe(config) && !has_default_recipe(overlay)) {
    log::warn("the recipe {} replaces {}, which is listed before it", quote_text(new_recipe->text),
              quote_text(old_recipe->text));
  }
  merge_config(config, overlay);
}

/// Resolves `extends` keys recursively. kMaxFileCount bounds the recursion on a cycle.
class ConfigLoader {
 public:
  ConfigNode load_file(const std::string& name, const fs::path& directory = {},
                       const std::string& error_prefix = "") {
    if (++file_count_ > kMaxFileCount) {
      throw_user_error("{}\"{}\" extends itself or more than {} files. Remove the cycle.",
                       error_prefix, name, kMaxFileCount);
    }
    ConfigNode config = migrate_stored_config(load_named_config(
        name, {get_builtin_configs(), "config", "configs"}, directory, error_prefix));
    const bool is_builtin_dataset = is_builtin_node(config) && config.find("data") != nullptr;
    config = resolve_extends(std::move(config));
    if (is_builtin_dataset && config.find("recipe") != nullptr) {
      config.at("recipe").source_location += kDefaultRecipeSuffix;
    }
    return config;
  }

  ConfigNode resolve_extends(ConfigNode config) {
    std::vector<std::string> parent_names;
    ConfigSection(config).read("extends", parent_names);
    ConfigNode merged;
    for (const std::string& name : parent_names) {
      const ConfigNode& node = *config.find("extends");
      merge_listed_config(merged,
                          load_file(name, node.base_directory, node.source_location + ": "));
    }
    config.erase("extends");
    merge_config(merged, config);
    return merged;
  }

 private:
  int file_count_ = 0;
};

bool is_builtin_recipe(const std::string& name) {
  const std::string recipe_line = fmt::format("\nrecipe: {}\n", normalize_name(name));
  return std::ranges::any_of(get_builtin_configs(), [&](const BuiltinConfig& builtin_config) {
    return builtin_config.text.find(recipe_line) != std::string_view::npos;
  });
}

}  // namespace

ConfigNode load_named_config(const std::string& name, const BuiltinConfigSet& builtin_set,
                             const fs::path& directory, const std::string& error_prefix) {
  std::vector<std::string> builtin_names;
  for (const BuiltinConfig& config : builtin_set.configs) builtin_names.emplace_back(config.name);
  if (const std::optional<int> index = find_name(builtin_names, name)) {
    return parse_yaml(std::string(builtin_set.configs[*index].text),
                      fmt::format("{}/{}.yaml", builtin_set.directory, builtin_names[*index]));
  }
  std::error_code ignored_error;
  if (!fs::is_regular_file(directory / name, ignored_error)) {
    throw_user_error("{}\"{}\" is neither a file nor a built-in {}. {}", error_prefix,
                     (directory / name).string(), builtin_set.kind,
                     format_choices(name, builtin_names));
  }
  return load_yaml(directory / name);
}

void merge_config(ConfigNode& config, const ConfigNode& overlay) {
  if (has_default_recipe(overlay) && !has_default_recipe(config)) {
    if (config.find("recipe") == nullptr) {  // the default applies, below the user's settings
      const ConfigNode user_settings = std::exchange(config, overlay);
      config.merge(user_settings);
    }
    config.merge(remove_builtin_recipe(overlay));
    return;
  }
  if (overlay.find("recipe") != nullptr) {
    for (const std::string_view section_name : kRecipeSections) config.erase(section_name);
  }
  config.merge(overlay);
}

ConfigNode apply_recipe(ConfigNode config) {
  const ConfigNode* recipe = config.find("recipe");
  if (recipe == nullptr) {
    static std::once_flag log_once;
    std::call_once(log_once, [] {
      log::info("No recipe is set; using `recommended`. `extends: paper` selects the paper's.");
    });
  } else if (config.find("model.name") != nullptr || !is_builtin_recipe(recipe->text)) {
    return config;  // it defines its own recipe
  }
  ConfigNode merged = ConfigLoader().load_file(recipe != nullptr ? recipe->text : "recommended");
  merged.merge(config);
  return merged;
}

ConfigNode resolve_extends(ConfigNode config) {
  return ConfigLoader().resolve_extends(std::move(config));
}

ConfigNode load_config(const std::string& config_names) {
  ConfigLoader loader;
  std::error_code ignored_error;
  // A file name may contain commas.
  if (fs::is_regular_file(config_names, ignored_error)) return loader.load_file(config_names);
  ConfigNode config;
  for (const std::string_view name : split_text(config_names, ",")) {
    merge_listed_config(config, loader.load_file(std::string(name)));
  }
  return config;
}

}  // namespace osgar::run
