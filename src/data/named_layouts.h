#pragma once

#include "osgar/data/layout.h"

namespace osgar::data {

struct NamedLayout {
  std::string name;
  Layout layout;
};

/// Returns the registry of built-in layouts. Its first entry is coco17.
std::span<const NamedLayout> get_named_layouts();

/// Returns the most common built-in layout of `joint_count` joints, or null if there is none.
const NamedLayout* find_default_layout(int64_t joint_count);

}  // namespace osgar::data
