#pragma once

#include "osgar/data/dataset.h"

namespace osgar::data {

enum class EvaluationSubset : uint8_t { kTest, kValidation };

struct SplitConfig {
  std::vector<std::string> unknown_classes;  // empty for a closed-set run
  EvaluationSubset evaluate_on = EvaluationSubset::kTest;
  std::vector<std::string> validation_videos;  // empty: the official ones, or a fixed fraction
  /// A known class that is treated as unknown on the validation videos; empty for none.
  /// `unknown_classes` are then excluded, so that hyperparameters are selected without them.
  std::string pseudo_unknown_class;
  std::vector<std::string> ignored_classes = {};  // neither trained on nor evaluated

  /// Returns the classes that no model may have seen: the unknown and the pseudo-unknown ones.
  [[nodiscard]] std::vector<std::string> get_held_out_classes() const;
  /// Returns the classes excluded from training: the held-out and the ignored ones.
  [[nodiscard]] std::vector<std::string> get_untrained_classes() const;
};

SplitConfig read_split_config(ConfigSection section);

/// The open-set split of a dataset. Clip indices refer to Dataset::clips, in ascending order.
struct Split {
  std::vector<std::string> known_classes;  // [C], in the order of Dataset::classes
  std::vector<int> label_to_target;        // by Clip::label: index into known_classes, or -1
  std::vector<size_t> train_indices;       // clips of known classes
  std::vector<size_t> test_indices;        // known and unknown clips of the `evaluate_on` subset
  std::vector<std::string> validation_videos;  // training videos, whether held out or not
  std::vector<std::string> unknown_classes;    // evaluated as unknown; as in Dataset::classes
  EvaluationSubset evaluate_on = EvaluationSubset::kTest;
  std::vector<std::string> ignored_classes = {};  // as in Dataset::classes
};

/// Splits `dataset`. A class with neither training nor evaluation clips is not a known class.
/// Throws UserError for a nonexistent class or video, a video in both subsets, an evaluated class
/// that is neither trained on nor unknown, fewer than two known classes, or no evaluation clips.
Split make_split(const Dataset& dataset, const SplitConfig& config);

/// Splits `dataset` for a model that was trained on `known_classes`. Needs no training clips.
/// Throws UserError if one of them is ignored, since the model would still predict it.
Split make_split(const Dataset& dataset, const SplitConfig& config,
                 std::span<const std::string> known_classes);

}  // namespace osgar::data
