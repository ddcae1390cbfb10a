#pragma once

#include <array>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "osgar/config/section.h"

namespace osgar::data {

/// A skeleton graph: the joint names of one person, and the bones as pairs of joint indices.
struct Layout {
  std::vector<std::string> joints;
  std::vector<std::array<int64_t, 2>> bones;

  [[nodiscard]] int64_t size() const { return std::ssize(joints); }
  /// Returns, for each joint, the index of the joint that replaces it in a horizontal flip.
  [[nodiscard]] std::vector<int64_t> get_mirror_indices() const;
  /// Serializes the layout in the form that read_layout() accepts.
  [[nodiscard]] ConfigNode to_config_node() const;

  bool operator==(const Layout&) const = default;
};

/// Returns the index of the joint or class name that equals names[index] with `left` and `right`,
/// or `l` and `r`, swapped: `index` if it contains neither, and nullopt if there is no such name.
std::optional<int> find_mirror_index(std::span<const std::string> names, int index);

/// Returns the built-in layout `name`, such as coco17 or box. docs/data.md lists them.
Layout get_named_layout(std::string_view name);

/// Reads the key `layout`: a built-in name (default coco17) or `{joints: [a, b], bones: [[a, b]]}`.
Layout read_layout(ConfigSection& section);

}  // namespace osgar::data
