#include "config/overrides.h"

#include "config/yaml.h"
#include "osgar/base/error.h"

namespace osgar {
namespace {

/// Returns whether `text` is a YAML list or map. A regular expression or a path may start with a
/// bracket too, but it continues after the closing one: `[^/]+` or `[2024] clips.csv`.
bool is_yaml_collection(std::string_view text) {
  if (!text.starts_with('[')) return text.starts_with('{');
  const size_t closing_offset = text.find(']');
  if (text.find_first_of("\"'") < closing_offset) return true;  // that bracket may be quoted
  const size_t next_offset = text.find_first_not_of("]} \t\r\n", closing_offset);
  return next_offset == std::string_view::npos || text[next_offset] == ',';
}

}  // namespace

ConfigNode parse_overrides(std::span<const std::string> arguments) {
  const std::string source(kOverrideSource);
  const std::filesystem::path cwd = std::filesystem::current_path();
  ConfigNode root;
  for (YamlSize total_size; const std::string& argument : arguments) {
    const size_t equals_offset = argument.find('=');
    if (equals_offset == std::string::npos) {
      throw_user_error("{}: \"{}\" has no `=`. Write key=value, as in train.epochs=10.", source,
                       argument);
    }
    const std::string text = argument.substr(equals_offset + 1);
    ConfigNode value = ConfigNode::make_scalar(text);
    if (is_yaml_collection(text)) value = parse_yaml_value(text, source, cwd, total_size);
    if (text.empty() || text == "null") value = {.kind = ConfigNode::Kind::kNull};
    value.source_location = source;
    value.base_directory = cwd;
    insert_dotted_key(root, argument.substr(0, equals_offset), std::move(value));
  }
  return root;
}

}  // namespace osgar
