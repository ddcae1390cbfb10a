#include "data/actions.h"

#include "base/strings.h"

namespace osgar::data {
namespace {

/// Pairs of an action and a class that it denotes. COMPOSER's CAD release merges crossing and
/// walking into one action, even if they are separate classes, and in volleyball a pass is a dig.
constexpr std::pair<std::string_view, std::string_view> kSynonyms[] = {
    {"moving", "walking"}, {"moving", "crossing"}, {"digging", "pass"}};

/// Removes left/right prefixes and inflection suffixes from `name`: `l_set` and `setting` give
/// `set`, and `r_spike` and `spiking` give `spik`.
std::string compute_name_stem(std::string_view name) {
  const std::string normalized_name = normalize_name(name);
  std::string stem;
  for (std::string_view word : split_text(normalized_name, "_")) {
    if (word == "l" || word == "r" || word == "left" || word == "right") continue;
    if (word.ends_with("ing")) word.remove_suffix(3);
    if (word.ends_with('e')) word.remove_suffix(1);
    if (word.size() > 1 && word.back() == word[word.size() - 2]) word.remove_suffix(1);
    stem += word;
  }
  return stem;
}

bool matches_activity(std::string_view action, std::string_view activity) {
  const auto stems = std::pair(compute_name_stem(action), compute_name_stem(activity));
  return stems.first == stems.second || std::ranges::any_of(kSynonyms, [&](const auto& synonym) {
           return stems ==
                  std::pair(compute_name_stem(synonym.first), compute_name_stem(synonym.second));
         });
}

}  // namespace

std::vector<std::string> mask_actions(Dataset& dataset,
                                      std::span<const std::string> untrained_classes) {
  std::vector<std::string> masked_actions;
  for (int action_index = 0; action_index < std::ssize(dataset.actions); ++action_index) {
    const std::string& action = dataset.actions[action_index];
    const auto is_match = [&](const std::string& class_name) {
      return matches_activity(action, class_name);
    };
    if (std::ranges::none_of(untrained_classes, is_match)) continue;
    masked_actions.push_back(action);
    for (Clip& clip : dataset.clips) {
      for (Track& person : clip.people) {
        if (person.action == action_index) person.action = -1;
      }
    }
  }
  return masked_actions;
}

}  // namespace osgar::data
