#pragma once

#include <filesystem>
#include <optional>

#include "osgar/metrics/calibration.h"
#include "osgar/openset/score.h"

namespace osgar::inference {

/// The configuration of a model, independent of any dataset.
struct ModelSpec {
  openset::NetworkSpec network_spec;
  openset::ScoreSpec score_spec;
  double acceptance_rate = 0.95;  // the target fraction of known clips that the threshold accepts
  ConfigNode config;              // the resolved sections that the other fields were read from

  [[nodiscard]] const models::BackboneSpec& get_backbone() const { return network_spec.backbone; }
  [[nodiscard]] std::string get_score_name() const { return config.find("score.name")->text; }
};

/// Reads the sections `features`, `model`, `method` and `score`.
ModelSpec read_model_spec(ConfigSection& config);

struct ClipHashSet {
  std::vector<int64_t> hashes;  // sorted and unique

  void add_hashes(std::span<const int64_t> new_hashes);
  [[nodiscard]] bool contains(int64_t hash) const;
};

/// The data that a model was trained on, including that of the runs that it was initialized from.
/// Later runs use it to detect leakage into their test set.
struct TrainingProvenance {
  std::vector<std::string> class_names;
  ClipHashSet clip_hashes;  // the fingerprint and the ID hash of each clip
};

struct EnsembleMember {
  openset::Network network{nullptr};
  std::shared_ptr<openset::Score> score = {};
  ClipHashSet holdout_hashes = {};  // ID hashes of provenance clips excluded from both fits
};

/// A trained ensemble, with its threshold and all metadata that prediction requires.
struct Model {
  ModelSpec spec;
  models::InputShape shape;
  std::vector<std::string> class_names;  // the C known classes
  std::optional<double> clip_seconds;    // the clip duration; unset if the dataset has no fps
  bool is_synthetic = false;             // trained on synthetic data
  TrainingProvenance provenance;
  std::vector<EnsembleMember> members;  // never empty
  double threshold = 0;                 // a clip with a strictly higher score is rejected
  metrics::CalibrationInfo calibration;
  std::optional<int64_t> clip_frame_count = {};  // the clip length, if `clip_seconds` is unset
  mutable bool has_checked_kernels = false;      // set by the first inference; not stored
  /// Networks that only score held-out clips for the threshold. They are not in the model file.
  std::vector<EnsembleMember> calibration_networks = {};

  [[nodiscard]] models::InputSpec get_input_spec() const { return spec.get_backbone().input_spec; }
};

void save_model(const Model& model, const std::filesystem::path& path);

/// Loads a model from `path`, which is a model file or a run directory.
Model load_model(const std::filesystem::path& path, at::Device device = at::kCPU);

}  // namespace osgar::inference
