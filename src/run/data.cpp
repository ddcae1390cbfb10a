#include "run/data.h"

#include "base/hash.h"
#include "base/log.h"
#include "base/strings.h"
#include "data/actions.h"
#include "osgar/base/error.h"
#include "osgar/vision/frames.h"
#include "run/leakage.h"

namespace osgar::run {
namespace {

/// Returns null for a keypoint model, which must also work in a build without OpenCV.
std::shared_ptr<const data::FrameSource> find_frame_source(const Config& config) {
  return config.model.get_backbone().input_spec.uses_rgb() ? vision::get_frame_source() : nullptr;
}

int64_t resolve_max_person_count(const data::Dataset& dataset,
                                 std::optional<int64_t> requested_count) {
  int64_t max_count = 0;
  for (const auto& clip : dataset.clips) max_count = std::max(max_count, std::ssize(clip.people));
  return requested_count.value_or(dataset.max_person_count.value_or(max_count));
}

std::optional<Warning> check_person_counts(const data::Dataset& dataset, int64_t max_count) {
  const auto exceeds_limit = [&](const auto& clip) { return std::ssize(clip.people) > max_count; };
  const auto clip_count = std::ranges::count_if(dataset.clips, exceeds_limit);
  if (clip_count == 0) return std::nullopt;
  return Warning{"truncated_people",
                 fmt::format("{0} clips have more than data.slots={1} people; each keeps the {1} "
                             "most visible.",
                             clip_count, max_count)};
}

std::optional<Warning> check_unknown_clips(const OpenSetData& data) {
  std::vector<std::string> class_names;
  for (int64_t label = data.shape.class_count; label < std::ssize(data.class_names); ++label) {
    if (std::ranges::count(data.test.labels, label) > 0) continue;
    class_names.push_back(data.class_names[label]);
  }
  if (class_names.empty()) return std::nullopt;
  return Warning{"no_unknown_clips",
                 fmt::format("These unknown classes have no clip to evaluate: {}.",
                             fmt::join(class_names, ", "))};
}

std::optional<Warning> check_validation_classes(const data::SplitConfig& config) {
  const bool uses_real_classes =
      !config.unknown_classes.empty() && config.pseudo_unknown_class.empty();
  if (config.evaluate_on == data::EvaluationSubset::kTest || !uses_real_classes) return {};
  return Warning{"real_unknown_classes",
                 "The validation clips include the real unknown classes, so a setting chosen by "
                 "these results biases the test metrics. Tune with pseudo-unknown classes: "
                 "split.stand_in, or a sweep with --stand-ins."};
}

/// Returns the clips at `clip_indices`, and appends their videos to `data.video_names`.
Subset make_subset(const Config& config, const data::Dataset& dataset, const data::Split& split,
                   std::span<const size_t> clip_indices, OpenSetData& data) {
  Subset subset{.clips = batching::make_clip_tensors(
                    dataset, clip_indices, split.label_to_target, data.shape.max_person_count,
                    find_frame_source(config), data.shape.image_size)};
  subset.fingerprints = batching::compute_fingerprints(subset.clips);
  std::map<std::string, int64_t> video_indices;
  for (const size_t index : clip_indices) {
    const data::Clip& clip = dataset.clips[index];
    const auto [it, is_new] = video_indices.try_emplace(clip.video_name, data.video_names.size());
    if (is_new) data.video_names.push_back(clip.video_name);
    subset.clip_ids.push_back(clip.id);
    subset.clip_id_hashes.push_back(batching::compute_clip_id_hash(dataset, clip));
    subset.video_indices.push_back(it->second);
    const int target = split.label_to_target[clip.label];
    const auto class_iterator = std::ranges::find(data.class_names, dataset.classes[clip.label]);
    subset.labels.push_back(target >= 0 ? target : class_iterator - data.class_names.begin());
  }
  return subset;
}

}  // namespace

data::Dataset read_dataset(const Config& config) {
  return config.data.reader(
      {.frame_count = config.data.frame_count,
       .includes_test_clips = config.split.evaluate_on == data::EvaluationSubset::kTest,
       .unknown_classes = config.split.get_untrained_classes(),
       .modality = config.model.get_backbone().input_spec.modality,
       .frame_source = find_frame_source(config).get()});
}

void check_model_compatibility(const inference::Model& model, const data::Dataset& dataset) {
  const models::InputShape& shape = model.shape;
  const bool has_same_joints = dataset.layout.joints == shape.layout.joints;
  if (has_same_joints && dataset.frame_count == shape.frame_count) return;
  throw_user_error(
      "the dataset has {} frames of the joints {}, but the model expects {} frames of {}. Use a "
      "dataset with that layout and frame count.",
      dataset.frame_count, fmt::join(dataset.layout.joints, ", "), shape.frame_count,
      fmt::join(shape.layout.joints, ", "));
}

std::string OpenSetData::compute_fingerprint() const {
  uint64_t hash = hash_combine(0, shape.max_person_count);
  for (const Subset* subset : {&train, &test}) {
    for (size_t i = 0; i < subset->clip_ids.size(); ++i) {
      hash = hash_combine(hash_combine(hash, subset->clip_ids[i]), subset->fingerprints[i]);
      hash = hash_combine(hash, class_names[subset->labels[i]]);
      hash = hash_combine(hash, video_names[subset->video_indices[i]]);
    }
    const std::span action_labels(subset->clips.actions.const_data_ptr<int64_t>(),
                                  subset->clips.actions.numel());
    hash = hash_combine(hash, std::as_bytes(action_labels));
  }
  return fmt::format("{:016x}", hash);
}

OpenSetData load_open_set_data(const Config& config, const inference::Model* model) {
  return make_open_set_data(config, read_dataset(config), model);
}

OpenSetData make_open_set_data(const Config& config, data::Dataset dataset,
                               const inference::Model* model) {
  const auto masked_actions = data::mask_actions(dataset, config.split.get_untrained_classes());
  if (!masked_actions.empty() && config.model.get_backbone().uses_action_labels) {
    dataset.notes.push_back(fmt::format(
        "Person actions that name an unknown or ignored class are treated as unlabeled: {}.",
        fmt::join(masked_actions, ", ")));
  }
  if (model != nullptr) check_model_compatibility(*model, dataset);
  data::Split split;
  try {
    split = model != nullptr ? data::make_split(dataset, config.split, model->class_names)
                             : data::make_split(dataset, config.split);
  } catch (const UserError&) {  // a note or a skipped clip may be the cause
    log_data_messages({.notes = dataset.notes, .warnings = dataset.warnings});
    throw;
  }
  const int64_t max_person_count = resolve_max_person_count(
      dataset, model != nullptr ? model->shape.max_person_count : config.data.max_person_count);
  OpenSetData data{.shape = {.layout = dataset.layout,
                             .frame_count = dataset.frame_count,
                             .max_person_count = max_person_count,
                             .class_count = std::ssize(split.known_classes),
                             .action_count = std::ssize(dataset.actions)},
                   .class_names = split.known_classes,
                   .clip_seconds = dataset.clip_duration_seconds,
                   .clip_frame_count = dataset.clip_frame_count,
                   .is_synthetic = dataset.is_synthetic,
                   .excluded_classes = config.split.get_held_out_classes()};
  if (config.model.get_backbone().input_spec.uses_rgb()) {
    data.shape.image_size = model != nullptr ? model->shape.image_size
                                             : config.data.image_size.value_or(dataset.image_size);
  }
  std::ranges::copy(split.unknown_classes, std::back_inserter(data.class_names));
  data.train = make_subset(config, dataset, split, split.train_indices, data);
  data.test = make_subset(config, dataset, split, split.test_indices, data);
  for (const data::Clip& clip : dataset.clips) {
    if (split.label_to_target[clip.label] >= 0) continue;
    if (find_name(split.ignored_classes, dataset.classes[clip.label])) continue;
    data.unknown_clip_id_hashes.push_back(batching::compute_clip_id_hash(dataset, clip));
  }
  data.notes = dataset.notes;
  data.warnings = dataset.warnings;
  for (const std::optional<Warning>& warning :
       {check_person_counts(dataset, max_person_count), check_duplicates(data),
        check_unknown_clips(data), check_validation_classes(config.split)}) {
    if (warning) data.warnings.push_back(*warning);
  }
  return data;
}

void log_data_messages(const OpenSetData& data) {
  for (const std::string& note : data.notes) log::info("{}", escape_control_characters(note));
  for (const Warning& warning : data.warnings) {
    log::warn("{}", escape_control_characters(warning.message));
  }
}

}  // namespace osgar::run
