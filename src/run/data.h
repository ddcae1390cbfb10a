#pragma once

#include "osgar/batching/clip_tensors.h"
#include "run/config.h"

namespace osgar::run {

/// Reads the dataset of `config.data`. With split.evaluate_on=validation it has no test clips.
data::Dataset read_dataset(const Config& config);

/// Throws UserError unless `dataset` has the joints and the frame count of `model`.
void check_model_compatibility(const inference::Model& model, const data::Dataset& dataset);

/// Holds the training or test clips of a split. Each vector has one element per clip.
struct Subset {
  batching::ClipTensors clips;  // on the CPU
  std::vector<std::string> clip_ids;
  std::vector<int64_t> video_indices;   // into OpenSetData::video_names
  std::vector<int64_t> labels;          // indices into OpenSetData::class_names
  std::vector<int64_t> fingerprints;    // from batching::compute_fingerprints
  std::vector<int64_t> clip_id_hashes;  // from batching::compute_clip_id_hash
};

struct OpenSetData {
  models::InputShape shape;
  std::vector<std::string> class_names;  // known classes, then unknown classes
  std::vector<std::string> video_names;
  std::optional<double> clip_seconds;
  std::optional<int64_t> clip_frame_count;
  bool is_synthetic = false;
  Subset train;
  Subset test;
  std::vector<std::string> excluded_classes;    // unknown and pseudo-unknown
  std::vector<int64_t> unknown_clip_id_hashes;  // all unknown-class clips, even outside `test`
  std::vector<std::string> notes = {};
  std::vector<Warning> warnings = {};

  [[nodiscard]] std::vector<std::string> get_known_classes() const {
    return {class_names.begin(), class_names.begin() + shape.class_count};
  }
  /// Returns a hash of every clip, ID and label. It does not depend on file locations.
  [[nodiscard]] std::string compute_fingerprint() const;
};

/// Reads and splits the dataset. A non-null `model` supplies the maximum person count, the image
/// size and the class order, and UserError is thrown if the dataset is incompatible with it.
OpenSetData load_open_set_data(const Config& config, const inference::Model* model = nullptr);
/// As load_open_set_data(), for a `dataset` that read_dataset() has returned.
OpenSetData make_open_set_data(const Config& config, data::Dataset dataset,
                               const inference::Model* model = nullptr);

/// Logs the notes and warnings of `data`, which load_open_set_data() only collects.
void log_data_messages(const OpenSetData& data);

}  // namespace osgar::run
