#pragma once

#include <functional>

#include "osgar/base/warning.h"
#include "osgar/data/layout.h"
#include "osgar/data/video_ref.h"

// Tensor dimensions, throughout osgar:
//   B clips   T frames   N people   J joints   F channels per joint
//   M subgroups   D width   C known classes

namespace osgar::data {

// Input limits, well above those of any group activity dataset.
constexpr int64_t kMaxPersonCount = 256;
constexpr int64_t kMaxFrameCount = 512;  // T, after sampling
constexpr int64_t kMaxJointCount = 256;
constexpr int64_t kMaxClassCount = 2000;

/// The keypoints of one person over a clip.
struct Track {
  Keypoints keypoints;  // [T, J]
  int action = -1;      // index into Dataset::actions; -1 if unlabeled
};

struct Clip {
  std::string id;          // unique in the dataset
  std::string video_name;  // the recording or scene; all of its clips belong to one subset
  int label = 0;           // index into Dataset::classes
  bool is_test = false;
  float width = 0;  // frame size, in the units of Track::keypoints
  float height = 0;
  std::vector<Track> people;
  VideoClipRef video_ref = {};
};

struct Dataset {
  Layout layout;
  int64_t frame_count = 0;   // T
  int64_t anchor_frame = 0;  // index of the frame that identifies a clip: its key frame, or 0
  std::vector<std::string> classes;
  std::vector<std::string> actions;  // per-person action names; may be empty
  std::vector<Clip> clips;
  std::optional<int64_t> max_person_count;      // N, if the dataset has a convention
  std::optional<double> clip_duration_seconds;  // set if the frame rate is known
  std::vector<std::string> validation_videos;   // the official validation videos, if any
  std::vector<std::string> notes;               // messages on assumed or skipped input
  bool is_synthetic = false;
  ImageSize image_size = {640, 360};  // default input size of an RGB model
  std::vector<Warning> warnings = {};
  std::optional<int64_t> clip_frame_count = {};  // before sampling; set if there is no duration
  int64_t empty_clip_count = 0;                  // clips skipped for having no visible person
};

/// The input of a model. Both RGB modalities use the layout `box`.
enum class InputModality : uint8_t {
  kKeypoints,
  kFramesAndBoxes,
  kFrames,  // each clip has one track, whose box is the full frame
};

struct DatasetOptions {
  int64_t frame_count = 10;                       // T
  bool includes_test_clips = true;                // if false, the test files are not opened
  std::vector<std::string> unknown_classes = {};  // validated, and excluded from statistics
  InputModality modality = InputModality::kKeypoints;
  const FrameSource* frame_source = nullptr;  // for RGB input
  /// If true, `pyskl` and `manifest` ignore labels and splits: every clip is in one class.
  bool is_unlabeled = false;

  [[nodiscard]] bool uses_rgb() const { return modality != InputModality::kKeypoints; }
};

/// Reads a dataset. A format creates it from the `data` section without opening any file.
using DatasetReader = std::function<Dataset(const DatasetOptions&)>;

}  // namespace osgar::data
