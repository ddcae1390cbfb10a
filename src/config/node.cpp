#include "osgar/config/node.h"

#include <algorithm>

#include "base/strings.h"

namespace osgar {

ConfigNode ConfigNode::make_scalar(std::string text) {
  return {.kind = Kind::kScalar, .text = std::move(text)};
}

ConfigNode ConfigNode::make_list(std::span<const std::string> texts) {
  ConfigNode list{.kind = Kind::kList};
  for (const std::string& item : texts) list.children.push_back(make_scalar(item));
  return list;
}

const ConfigNode* ConfigNode::find(std::string_view path) const {
  const ConfigNode* node = this;
  for (const std::string_view name : split_text(path, ".")) {
    const auto child = std::ranges::find(node->children, name, &ConfigNode::key);
    if (child == node->children.end()) return nullptr;
    node = &*child;
  }
  return node;
}

ConfigNode& ConfigNode::at(std::string_view path) {
  ConfigNode* node = this;
  for (const std::string_view name : split_text(path, ".")) {
    if (node->kind != Kind::kMap) *node = {.key = node->key};
    if (node->find(name) == nullptr) node->children.push_back({.key = std::string(name)});
    node = &*std::ranges::find(node->children, name, &ConfigNode::key);
  }
  return *node;
}

void ConfigNode::set(std::string_view path, ConfigNode value) {
  ConfigNode& target = at(path);
  value.key = target.key;
  target = std::move(value);
}

void ConfigNode::erase(std::string_view path) {
  if (find(path) == nullptr) return;
  const size_t key_offset = path.rfind('.') + 1;  // 0 when there is no dot
  std::erase_if(at(path.substr(0, key_offset)).children,
                [&](const ConfigNode& child) { return child.key == path.substr(key_offset); });
}

void ConfigNode::merge(const ConfigNode& overrides) {
  if (kind == Kind::kMap && overrides.kind == Kind::kNull && !children.empty()) return;  // `train:`
  const ConfigNode* old_name = find("name");
  const ConfigNode* new_name = overrides.find("name");
  const bool name_changed = old_name != nullptr && new_name != nullptr &&
                            normalize_name(old_name->text) != normalize_name(new_name->text);
  if (kind != Kind::kMap || overrides.kind != Kind::kMap || name_changed || children.empty()) {
    return set("", overrides);  // replaces this node, and keeps its key
  }
  for (const ConfigNode& child : overrides.children) at(child.key).merge(child);
}

std::map<std::string, std::string> ConfigNode::flatten() const {
  std::map<std::string, std::string> lines;
  for (const ConfigNode& child : children) {
    if (child.kind != Kind::kMap) {
      lines[child.key] = child.to_yaml();
      continue;
    }
    for (const auto& [path, line] : child.flatten()) lines[child.key + "." + path] = line;
  }
  return lines;
}

}  // namespace osgar
