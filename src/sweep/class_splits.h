#pragma once

#include <optional>

#include "osgar/config/node.h"

namespace osgar::sweep {

/// Holds the sweep key `splits`.
struct SplitsSpec {
  /// The numbers of unknown class groups to draw. Empty selects each group in turn.
  std::vector<int64_t> unknown_counts = {};
  int64_t draw_count = 5;  // for each of `unknown_counts`
  int64_t seed = 0;
};

/// Reads the key `splits` of `settings`. Returns nullopt if it is missing, null or `none`.
std::optional<SplitsSpec> read_splits_spec(const ConfigNode& settings);

using ClassNames = std::vector<std::string>;

/// Groups the classes that differ only in a left or right word, such as `l_set` and `r_set`.
std::vector<ClassNames> group_mirrored_classes(std::span<const std::string> class_names);

/// Returns the unknown classes of each split. The splits are distinct, and do not depend on the
/// platform or on the order of `groups`. A higher draw count only adds splits.
/// Throws UserError if an unknown count exceeds the group count.
std::vector<ClassNames> draw_class_splits(const SplitsSpec& spec, std::vector<ClassNames> groups);

}  // namespace osgar::sweep
