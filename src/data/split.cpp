#include "data/split.h"

#include <fmt/ranges.h>

#include <set>

#include "base/strings.h"
#include "data/validation_split.h"
#include "osgar/base/error.h"

namespace osgar::data {
namespace {

constexpr size_t kMaxListedVideoCount = 60;

enum class ClassRole : uint8_t {
  kKnown,
  kUnknown,
  kExcluded,  // an unknown class, while a pseudo-unknown class is evaluated instead
  kIgnored,
};

std::vector<ClassRole> assign_roles(const Dataset& dataset, const SplitConfig& config) {
  std::vector<ClassRole> roles(dataset.classes.size(), ClassRole::kKnown);
  const auto find_role = [&](std::string_view key, const std::string& name) -> ClassRole& {
    if (const std::optional<int> label = find_name(dataset.classes, name)) return roles[*label];
    throw_user_error("split.{} has \"{}\", which is not a class of the dataset. {}", key, name,
                     format_choices(name, dataset.classes));
  };
  for (const std::string& name : config.ignored_classes)
    find_role("ignore", name) = ClassRole::kIgnored;
  for (const std::string& name : config.unknown_classes) {
    find_role("unknown", name) =
        config.pseudo_unknown_class.empty() ? ClassRole::kUnknown : ClassRole::kExcluded;
  }
  if (config.pseudo_unknown_class.empty()) return roles;
  ClassRole& role = find_role("stand_in", config.pseudo_unknown_class);
  if (role != ClassRole::kKnown) {
    throw_user_error("split.stand_in is \"{}\", which is in split.{}. Choose a known class.",
                     config.pseudo_unknown_class,
                     role == ClassRole::kIgnored ? "ignore" : "unknown");
  }
  role = ClassRole::kUnknown;
  return roles;
}

/// Returns the training videos in natural order. Throws UserError if one also has test clips.
std::vector<std::string> list_training_videos(const Dataset& dataset) {
  std::map<std::string_view, const Clip*> first_clips;
  std::vector<std::string> video_names;
  for (const Clip& clip : dataset.clips) {
    const auto [entry, is_first] = first_clips.emplace(clip.video_name, &clip);
    if (is_first && !clip.is_test) video_names.push_back(clip.video_name);
    if (const Clip& first_clip = *entry->second; first_clip.is_test != clip.is_test) {
      throw_user_error(
          "Video \"{}\" has both a training clip (\"{}\") and a test clip (\"{}\"), which would "
          "inflate the results. Put all clips of a video in one subset.",
          clip.video_name, (clip.is_test ? first_clip : clip).id,
          (clip.is_test ? clip : first_clip).id);
    }
  }
  std::ranges::sort(video_names, natural_less);
  return video_names;
}

const std::string& find_video(std::span<const std::string> videos, const std::string& name) {
  if (const auto match = std::ranges::find(videos, name); match != videos.end()) return *match;
  if (const std::optional<int> index = find_name(videos, name)) return videos[*index];
  const std::string message =
      fmt::format("split.validation_videos has \"{}\", which is not a training video.", name);
  if (videos.size() > kMaxListedVideoCount) throw UserError(message, ErrorCode::kUnknownVideo);
  throw_user_error("{} {}", message, format_choices(name, videos));
}

std::vector<std::string> resolve_validation_videos(const Dataset& dataset,
                                                   const SplitConfig& config) {
  const std::vector<std::string> training_videos = list_training_videos(dataset);
  const auto filter_training_videos = [&](const std::vector<std::string>& candidates) {
    const std::set<std::string> candidate_set(candidates.begin(), candidates.end());
    std::vector<std::string> matches = training_videos;
    std::erase_if(matches,
                  [&](const std::string& video) { return !candidate_set.contains(video); });
    return matches;
  };
  std::vector<std::string> video_names = config.validation_videos;
  for (std::string& name : video_names) name = find_video(training_videos, name);
  video_names =
      filter_training_videos(video_names.empty() ? dataset.validation_videos : video_names);
  return !video_names.empty() ? video_names
                              : filter_training_videos(select_validation_videos(dataset));
}

std::string_view get_subset_name(const Split& split) {
  return split.evaluate_on == EvaluationSubset::kValidation ? "validation" : "test";
}

void assign_clips(const Dataset& dataset, std::span<const ClassRole> roles, Split& split) {
  const bool uses_validation = split.evaluate_on == EvaluationSubset::kValidation;
  const std::set<std::string> holdout_videos(split.validation_videos.begin(),
                                             split.validation_videos.end());
  bool has_ignored_test_clips = false;
  for (size_t i = 0; i < dataset.clips.size(); ++i) {
    const Clip& clip = dataset.clips[i];
    const ClassRole role = roles[clip.label];
    if (uses_validation ? holdout_videos.contains(clip.video_name) : clip.is_test) {
      if (role == ClassRole::kKnown || role == ClassRole::kUnknown) split.test_indices.push_back(i);
      if (role == ClassRole::kIgnored) has_ignored_test_clips = true;
    } else if (!clip.is_test && role == ClassRole::kKnown) {
      split.train_indices.push_back(i);
    }
  }
  if (!split.test_indices.empty()) return;
  if (has_ignored_test_clips) {
    throw_user_error("split.ignore leaves no {} clips. List fewer classes in it.",
                     get_subset_name(split));
  }
  if (uses_validation) {
    throw_user_error(
        "split.evaluate_on is validation, but no training video can be held out without removing "
        "all clips of a class. Add videos, or set split.validation_videos.");
  }
  throw_user_error(
      "The dataset has no test clips. Mark some videos as test videos, or set "
      "split.evaluate_on=validation to hold out training videos.");
}

std::vector<int64_t> count_clips_by_class(const Dataset& dataset, std::span<const size_t> indices) {
  std::vector<int64_t> clip_counts(dataset.classes.size());
  for (const size_t i : indices) ++clip_counts[dataset.clips[i].label];
  return clip_counts;
}

/// Returns a split with its clip indices, and its unknown and ignored classes, but no known ones.
Split partition_clips(const Dataset& dataset, const SplitConfig& config) {
  const std::vector<ClassRole> roles = assign_roles(dataset, config);
  Split split{.label_to_target = std::vector(roles.size(), -1),
              .validation_videos = resolve_validation_videos(dataset, config),
              .evaluate_on = config.evaluate_on};
  assign_clips(dataset, roles, split);
  for (size_t label = 0; label < roles.size(); ++label) {
    const std::string& name = dataset.classes[label];
    if (roles[label] == ClassRole::kUnknown) split.unknown_classes.push_back(name);
    if (roles[label] == ClassRole::kIgnored) split.ignored_classes.push_back(name);
  }
  return split;
}

/// Sets label_to_target. Throws UserError for an evaluated class that is neither known nor unknown.
void assign_targets(const Dataset& dataset, Split& split, std::string_view error_detail) {
  const std::vector<int64_t> clip_counts = count_clips_by_class(dataset, split.test_indices);
  for (size_t label = 0; label < clip_counts.size(); ++label) {
    const std::string& name = dataset.classes[label];
    if (find_name(split.unknown_classes, name)) continue;
    split.label_to_target[label] = find_name(split.known_classes, name).value_or(-1);
    if (split.label_to_target[label] < 0 && clip_counts[label] > 0) {
      throw_user_error("Class \"{}\" has {} {} clips but {}.", name, clip_counts[label],
                       get_subset_name(split), error_detail);
    }
  }
}

/// Throws UserError if a class is both unknown and ignored.
void check_disjoint_classes(const ConfigSection& section, const SplitConfig& config) {
  const auto is_ignored = [&](const std::string& name) {
    return find_name(config.ignored_classes, name).has_value();
  };
  const auto conflict = std::ranges::find_if(config.unknown_classes, is_ignored);
  if (conflict == config.unknown_classes.end()) return;
  std::vector<std::string> remaining_classes = config.unknown_classes;
  std::erase_if(remaining_classes, is_ignored);
  section.throw_invalid_value(
      "ignore",
      fmt::format(
          "has {}, which is also in split.unknown. To ignore it, set split.unknown={}.",
          quote_text(*conflict),
          remaining_classes.empty() ? "[]" : fmt::to_string(fmt::join(remaining_classes, ","))));
}

}  // namespace

std::vector<std::string> SplitConfig::get_held_out_classes() const {
  std::vector<std::string> class_names = unknown_classes;
  if (!pseudo_unknown_class.empty()) class_names.push_back(pseudo_unknown_class);
  return class_names;
}

std::vector<std::string> SplitConfig::get_untrained_classes() const {
  std::vector<std::string> class_names = get_held_out_classes();
  class_names.insert(class_names.end(), ignored_classes.begin(), ignored_classes.end());
  return class_names;
}

SplitConfig read_split_config(ConfigSection section) {
  SplitConfig config;
  section.read("unknown", config.unknown_classes);
  section.read("ignore", config.ignored_classes);
  check_disjoint_classes(section, config);
  section.read("stand_in", config.pseudo_unknown_class);
  if (!config.pseudo_unknown_class.empty()) config.evaluate_on = EvaluationSubset::kValidation;
  section.read_enum("evaluate_on", config.evaluate_on, {"test", "validation"});
  if (!config.pseudo_unknown_class.empty() && config.evaluate_on == EvaluationSubset::kTest) {
    section.throw_invalid_value(
        "evaluate_on", "is test, but split.stand_in is for model selection. Set it to validation.");
  }
  section.read("validation_videos", config.validation_videos);
  section.check_no_unread_keys();
  return config;
}

Split make_split(const Dataset& dataset, const SplitConfig& config) {
  Split split = partition_clips(dataset, config);
  const std::vector<int64_t> clip_counts = count_clips_by_class(dataset, split.train_indices);
  for (size_t label = 0; label < clip_counts.size(); ++label) {
    if (clip_counts[label] > 0) split.known_classes.push_back(dataset.classes[label]);
  }
  assign_targets(dataset, split,
                 fmt::format("no training clips. Add it to split.unknown or split.ignore, or {}",
                             config.evaluate_on == EvaluationSubset::kValidation
                                 ? "choose other split.validation_videos"
                                 : "add training clips for it"));
  if (split.known_classes.size() >= 2) return split;
  throw_user_error(
      "Training requires at least 2 known classes with training clips, but has {}. List fewer "
      "classes in split.unknown{}, or add training clips.",
      split.known_classes.empty() ? "none" : fmt::format("only \"{}\"", split.known_classes[0]),
      config.ignored_classes.empty() ? "" : " and split.ignore");
}

Split make_split(const Dataset& dataset, const SplitConfig& config,
                 std::span<const std::string> known_classes) {
  Split split = partition_clips(dataset, config);
  for (const std::string& name : split.ignored_classes) {
    if (!find_name(known_classes, name)) continue;
    throw_user_error(
        "split.ignore has {}, but the model was trained on it and would still predict it. Ignore "
        "only classes that the model was not trained on, or train a model with this split.ignore.",
        quote_text(name));
  }
  split.known_classes.assign(known_classes.begin(), known_classes.end());
  assign_targets(dataset, split,
                 "the model was not trained on it. Add it to split.unknown or split.ignore");
  std::erase_if(split.train_indices,
                [&](size_t i) { return split.label_to_target[dataset.clips[i].label] < 0; });
  return split;
}

}  // namespace osgar::data
