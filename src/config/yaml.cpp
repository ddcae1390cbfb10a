#include "config/yaml.h"

#include <yaml-cpp/depthguard.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <ranges>
#include <set>

#include "base/file_io.h"
#include "base/strings.h"
#include "osgar/base/error.h"

namespace osgar {
namespace {

using Kind = ConfigNode::Kind;

constexpr size_t kMaxYamlBytes = 1 << 20;
constexpr size_t kMaxExpandedBytes = 4 << 20;
constexpr int kMaxNodeCount = 100'000;  // counted after aliases are expanded
constexpr size_t kMaxKeyCount = 1000;   // per map
constexpr size_t kMaxDepth = 32;
constexpr std::string_view kMergeKey = "<<";

void check_key_count(const ConfigNode& map, size_t key_count) {
  if (key_count <= kMaxKeyCount) return;
  throw_file_error(map.source_location, "exceeds {} keys.", kMaxKeyCount);
}

/// Inserts the values of `defaults` whose dotted keys `map` does not set.
void insert_defaults(ConfigNode& map, const ConfigNode& defaults) {
  for (const ConfigNode& child : defaults.children) {
    const ConfigNode* existing_node = map.find(child.key);
    if (existing_node == nullptr) {
      map.children.push_back(child);
    } else if (existing_node->kind == Kind::kMap && child.kind == Kind::kMap) {
      insert_defaults(map.at(child.key), child);
    }
  }
}

struct YamlConverter {
  const std::string& source;
  const std::filesystem::path& base_directory;
  YamlSize& total_size;

  [[noreturn]] void throw_limit_error() const {
    throw_file_error(source,
                     "has more than {} values or {} levels. Check its brackets and aliases.",
                     kMaxNodeCount, kMaxDepth);
  }

  [[nodiscard]] std::string format_location(const YAML::Mark& mark) const {
    return source == kOverrideSource ? source : fmt::format("{}:{}", source, mark.line + 1);
  }

  void count_node(size_t byte_count, size_t depth) {
    if (++total_size.node_count > kMaxNodeCount || depth > kMaxDepth) throw_limit_error();
    total_size.byte_count += byte_count;
    if (total_size.byte_count <= kMaxExpandedBytes) return;
    throw_file_error(source, "exceeds {} MiB with its aliases expanded. Remove some aliases.",
                     kMaxExpandedBytes >> 20);
  }

  [[nodiscard]] ConfigNode make_node(const YAML::Node& node) const {
    return {.source_location = format_location(node.Mark()), .base_directory = base_directory};
  }

  ConfigNode convert_node(const YAML::Node& node, size_t depth) {
    if (node.IsMap()) {
      std::set<std::string> shadowed_keys;
      return convert_map(node, depth, shadowed_keys);
    }
    count_node(node.Scalar().size(), depth);
    ConfigNode config_node = make_node(node);
    if (node.IsSequence()) {
      config_node.kind = Kind::kList;
      for (const auto& item : node) config_node.children.push_back(convert_node(item, depth + 1));
    } else {
      config_node.kind = node.IsNull() ? Kind::kNull : Kind::kScalar;
      config_node.text = node.Scalar();
    }
    return config_node;
  }

  /// Converts the entries of `node` and then those of the maps that it merges with `<<`. It omits
  /// `shadowed_keys`, which a map of higher precedence has set, and adds the other keys to them.
  ConfigNode convert_map(const YAML::Node& node, size_t depth,
                         std::set<std::string>& shadowed_keys) {
    count_node(0, depth);
    ConfigNode map = make_node(node);
    check_key_count(map, node.size());
    std::set<std::string> own_keys;
    std::vector<YAML::Node> merged_maps;
    for (const auto& entry : node) {
      const std::string& key = entry.first.Scalar();
      total_size.byte_count += key.size();
      if (key == kMergeKey) {
        append_merged_maps(entry.second, merged_maps);
        check_key_count(map, merged_maps.size());
        continue;
      }
      ConfigNode value = convert_node(entry.second, depth + 1);
      value.source_location = format_location(entry.first.Mark());
      if (shadowed_keys.contains(normalize_name(key))) continue;
      own_keys.insert(normalize_name(key));
      insert_dotted_key(map, key, std::move(value));
    }
    shadowed_keys.merge(own_keys);
    for (const YAML::Node& merged_map : merged_maps) {
      const ConfigNode defaults = convert_map(merged_map, depth + 1, shadowed_keys);
      check_key_count(map, shadowed_keys.size());
      insert_defaults(map, defaults);
    }
    return map;
  }

  /// Appends `value`, the value of a merge key, or its items to `merged_maps`.
  void append_merged_maps(const YAML::Node& value, std::vector<YAML::Node>& merged_maps) const {
    if (value.IsMap()) return merged_maps.push_back(value);
    bool is_map_list = value.IsSequence();
    for (const auto& item : value) is_map_list = is_map_list && item.IsMap();
    if (!is_map_list) {
      throw_file_error(format_location(value.Mark()),
                       "`<<` must be a map or a list of maps, as in `<<: *defaults`.");
    }
    for (const auto& item : value) merged_maps.push_back(item);
  }
};

void insert_node(ConfigNode& map, const ConfigNode& child) {
  const ConfigNode* existing_node = map.find(child.key);
  if (existing_node == nullptr) {
    map.children.push_back(child);
  } else if (existing_node->kind == Kind::kMap && child.kind == Kind::kMap) {
    for (const ConfigNode& grandchild : child.children) insert_node(map.at(child.key), grandchild);
  } else if (child.source_location == kOverrideSource) {
    map.at(child.key) = child;
  } else {
    throw_file_error(child.source_location, "\"{}\" is already set at {}. Keep one of them.",
                     child.key, existing_node->source_location);
  }
}

YAML::Emitter& emit_node(YAML::Emitter& emitter, const ConfigNode& node) {
  if (node.kind == Kind::kNull) return emitter << YAML::Null;
  if (node.kind == Kind::kScalar) return emitter << node.text;
  if (node.kind == Kind::kList) {
    emitter << YAML::Flow << YAML::BeginSeq;
    for (const ConfigNode& child : node.children) emit_node(emitter, child);
    return emitter << YAML::EndSeq;
  }
  emitter << YAML::BeginMap;
  for (const ConfigNode& child : node.children) emit_node(emitter << child.key, child);
  return emitter << YAML::EndMap;
}

/// Absolute paths are exempt, because osgar writes them with the file system's raw bytes.
void require_utf8(const ConfigNode& node) {
  if (!node.text.starts_with('/') && sanitize_utf8(node.text) != node.text) {
    throw_file_error(node.source_location, "is not UTF-8 text. Save it as UTF-8.");
  }
  std::ranges::for_each(node.children, require_utf8);
}

}  // namespace

void insert_dotted_key(ConfigNode& map, const std::string& dotted_key, ConfigNode value) {
  const std::string location = value.source_location;
  const std::vector<std::string_view> key_segments = split_text(dotted_key, ".");
  if (key_segments.empty() || key_segments.size() > kMaxDepth) {
    throw_file_error(location, "key \"{}\" must have 1 to {} segments, as in train.epochs.",
                     dotted_key, kMaxDepth);
  }
  for (const std::string_view key : std::views::reverse(key_segments)) {
    value.key = normalize_name(key);
    value = ConfigNode{.children = {value}, .source_location = location};
  }
  insert_node(map, value.children[0]);
}

std::string ConfigNode::to_yaml() const {
  YAML::Emitter emitter;
  return emit_node(emitter, *this).c_str();
}

ConfigNode parse_yaml_value(const std::string& text, const std::string& source,
                            const std::filesystem::path& base_directory, YamlSize& total_size) {
  if (text.size() > kMaxYamlBytes) throw_file_error(source, "exceeds the config limit of 1 MiB.");
  YamlConverter converter{source, base_directory, total_size};
  // Each bracket opens a value, and counting brackets is much cheaper than parsing.
  const auto bracket_count = std::ranges::count(text, '[') + std::ranges::count(text, '{');
  if (bracket_count > kMaxNodeCount) converter.throw_limit_error();
  try {
    std::vector<YAML::Node> documents = YAML::LoadAll(text);
    std::erase_if(documents, [](const YAML::Node& node) { return node.IsNull(); });
    if (documents.size() > 1) {
      throw_file_error(source, "has {} YAML documents. Remove each `---`.", documents.size());
    }
    return documents.empty() ? ConfigNode() : converter.convert_node(documents[0], 0);
  } catch (const YAML::DeepRecursion&) {
    converter.throw_limit_error();
  } catch (const YAML::Exception& error) {
    throw_user_error(
        "{}: not valid YAML: {}. Check the brackets and quotes, and indent with spaces.",
        converter.format_location(error.mark), error.msg);
  }
}

ConfigNode parse_yaml(const std::string& text, const std::string& source,
                      const std::filesystem::path& base_directory) {
  YamlSize total_size;
  ConfigNode root = parse_yaml_value(text, source, base_directory, total_size);
  if (root.kind == Kind::kMap) return root;
  throw_file_error(source, "its root is not a YAML map. Write `key: value` lines.");
}

ConfigNode load_yaml(const std::filesystem::path& path) {
  std::string text = read_file(path, kMaxYamlBytes);
  if (text.find('\n') == std::string::npos) std::ranges::replace(text, '\r', '\n');  // CR line ends
  ConfigNode root = parse_yaml(text, path.string(), std::filesystem::absolute(path).parent_path());
  require_utf8(root);
  return root;
}

}  // namespace osgar
