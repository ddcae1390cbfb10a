#include "osgar/data/layout.h"

#include <fmt/format.h>

#include "base/strings.h"
#include "data/joint_names.h"
#include "data/named_layouts.h"
#include "osgar/data/dataset.h"

namespace osgar::data {
namespace {

Layout read_custom_layout(ConfigSection section) {
  Layout layout;
  std::vector<std::vector<std::string>> bones;
  section.read("joints", layout.joints);
  section.read("bones", bones);
  section.check_no_unread_keys();
  if (layout.joints.empty() || layout.size() > kMaxJointCount) {
    section.throw_invalid_value(
        "joints", fmt::format("has {} names; expected 1 to {}.", layout.size(), kMaxJointCount));
  }
  for (int j = 0; j < layout.size(); ++j) {
    const std::string& name = layout.joints[j];
    if (find_name(layout.joints, name) == j) continue;
    section.throw_invalid_value("joints", fmt::format("names \"{}\" twice. Rename one.", name));
  }
  const auto get_joint_index = [&](const std::string& name) {
    if (const std::optional<int> index = find_name(layout.joints, name)) return *index;
    section.throw_invalid_value("bones", fmt::format("has \"{}\", which is not a joint. {}", name,
                                                     format_choices(name, layout.joints)));
  };
  for (const auto& bone : bones) {
    if (bone.size() != 2) {
      section.throw_invalid_value("bones", "must be pairs of joints, like [[a, b], [b, c]].");
    }
    layout.bones.push_back({get_joint_index(bone[0]), get_joint_index(bone[1])});
  }
  return layout;
}

}  // namespace

std::vector<int64_t> Layout::get_mirror_indices() const {
  std::vector<int64_t> mirror_indices;
  for (int j = 0; j < size(); ++j)
    mirror_indices.push_back(find_mirror_index(joints, j).value_or(j));
  return mirror_indices;
}

ConfigNode Layout::to_config_node() const {
  ConfigNode node;
  node.set("joints", ConfigNode::make_list(joints));
  ConfigNode bone_list{.kind = ConfigNode::Kind::kList};
  for (const auto& [start, end] : bones)
    bone_list.children.push_back(ConfigNode::make_list(std::array{joints[start], joints[end]}));
  node.set("bones", std::move(bone_list));
  return node;
}

std::optional<int> find_mirror_index(std::span<const std::string> names, int index) {
  const std::string name = to_snake_case(names[index]);
  std::string mirrored_name;
  for (const std::string_view word : split_text(name, "_")) {
    constexpr std::string_view kSides[] = {"left", "right", "l", "r"};
    const auto* side = std::ranges::find(kSides, word);
    mirrored_name += mirrored_name.empty() ? "" : "_";
    mirrored_name += side == std::end(kSides) ? word : kSides[(side - kSides) ^ 1];
  }
  if (mirrored_name == name) return index;
  std::vector<std::string> normalized_names(names.size());
  std::ranges::transform(names, normalized_names.begin(), to_snake_case);
  return find_name(normalized_names, mirrored_name);
}

Layout read_layout(ConfigSection& section) {
  const ConfigNode* node = section.find_node("layout");
  if (node != nullptr && node->kind == ConfigNode::Kind::kMap) {
    return read_custom_layout(section.get_section("layout"));
  }
  return section.read_registry_entry("layout", get_named_layouts()).layout;
}

}  // namespace osgar::data
