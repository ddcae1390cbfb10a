#include "sweep/class_splits.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <numeric>
#include <set>

#include "base/hash.h"
#include "base/strings.h"
#include "osgar/config/section.h"

namespace osgar::sweep {
namespace {

constexpr int kMaxDrawCount = 100;
constexpr size_t kMaxUnknownCountCount = 100;

using GroupIndices = std::vector<size_t>;

/// Returns the normalized `class_name`, with each left or right word replaced by `*`.
std::string make_mirror_key(const std::string& class_name) {
  const std::string normalized_name = normalize_ascii_name(class_name);
  std::vector<std::string_view> words = split_text(normalized_name, "_");
  const auto is_side = [](std::string_view word) {
    return word == "l" || word == "r" || word == "left" || word == "right";
  };
  if (words.size() > 1) std::ranges::replace_if(words, is_side, std::string_view("*"));
  return fmt::to_string(fmt::join(words, "_"));
}

/// Returns the binomial coefficient, or `limit` if that is lower.
size_t count_subsets(size_t set_size, size_t subset_size, size_t limit) {
  size_t count = 1;
  for (size_t i = 0; i < std::min(subset_size, set_size - subset_size) && count < limit; ++i)
    count = count * (set_size - i) / (i + 1);
  return std::min(count, limit);
}

/// Returns distinct subsets of `subset_size` indices below `group_count`, drawn uniformly.
std::set<GroupIndices> draw_subsets(const SplitsSpec& spec, size_t group_count,
                                    size_t subset_size) {
  const size_t subset_count = count_subsets(group_count, subset_size, spec.draw_count);
  uint64_t state = hash_combine(hash_combine(spec.seed, "splits"), subset_size);
  std::set<GroupIndices> subsets;
  while (subsets.size() < subset_count) {
    GroupIndices indices(group_count);
    std::iota(indices.begin(), indices.end(), 0);
    for (size_t i = 0; i < subset_size; ++i) {  // a partial Fisher-Yates shuffle
      state = hash_combine(state, i);
      std::swap(indices[i], indices[i + state % (group_count - i)]);
    }
    indices.resize(subset_size);
    std::ranges::sort(indices);
    subsets.insert(indices);
  }
  return subsets;
}

}  // namespace

std::optional<SplitsSpec> read_splits_spec(const ConfigNode& settings) {
  const ConfigNode* node = settings.find("splits");
  if (node == nullptr || node->kind == ConfigNode::Kind::kNull) return std::nullopt;
  ConfigSection root(settings);
  SplitsSpec spec;
  if (node->kind != ConfigNode::Kind::kMap) {
    if (normalize_name(node->text) == "none") return std::nullopt;
    if (normalize_name(node->text) == "leave_one_out") return spec;
    root.throw_invalid_value(
        "splits", "must be leave_one_out, none, or a map: {unknown_count: [1, 2], draws: 5}.");
  }
  ConfigSection section = root.get_section("splits");
  section.read("unknown_count", spec.unknown_counts, make_range_at_least(1));
  section.read("draws", spec.draw_count, make_closed_range(1, kMaxDrawCount));
  section.read("seed", spec.seed, make_range_at_least(0));
  section.check_no_unread_keys();
  const std::set counts(spec.unknown_counts.begin(), spec.unknown_counts.end());
  if (counts.empty() || counts.size() > kMaxUnknownCountCount) {
    section.throw_invalid_value(
        "unknown_count",
        fmt::format("must list 1 to {} class counts, as in [1, 2, 4].", kMaxUnknownCountCount));
  }
  spec.unknown_counts.assign(counts.begin(), counts.end());
  return spec;
}

std::vector<ClassNames> group_mirrored_classes(std::span<const std::string> class_names) {
  std::map<std::string, ClassNames> classes_by_key;
  for (const std::string& name : class_names) classes_by_key[make_mirror_key(name)].push_back(name);
  std::vector<ClassNames> groups;
  for (auto& [key, group] : classes_by_key) {
    std::ranges::sort(group);
    groups.push_back(std::move(group));
  }
  return groups;
}

std::vector<ClassNames> draw_class_splits(const SplitsSpec& spec, std::vector<ClassNames> groups) {
  std::ranges::sort(groups, {}, [](const ClassNames& group) { return make_mirror_key(group[0]); });
  if (spec.unknown_counts.empty()) return groups;
  std::vector<ClassNames> splits;
  for (const size_t unknown_count : spec.unknown_counts) {
    if (unknown_count > groups.size()) {
      throw_user_error(
          "splits.unknown_count has {}, but only {} classes or left/right pairs can be unknown.",
          unknown_count, groups.size());
    }
    for (const GroupIndices& indices : draw_subsets(spec, groups.size(), unknown_count)) {
      ClassNames& class_names = splits.emplace_back();
      for (const size_t i : indices)
        class_names.insert(class_names.end(), groups[i].begin(), groups[i].end());
    }
  }
  return splits;
}

}  // namespace osgar::sweep
