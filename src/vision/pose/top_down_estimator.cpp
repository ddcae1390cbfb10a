#include "osgar/base/error.h"
#include "osgar/data/readers/track_utils.h"
#include "osgar/vision/frames.h"
#include "vision/pose/stages.h"
#include "vision/video_reader.h"

namespace osgar::vision {
namespace {

class TopDownEstimator : public PoseEstimator {
 public:
  TopDownEstimator(EstimatorConfig config, ExecutionOptions execution_options)
      : config_(std::move(config)), options_(execution_options) {}

  void process_video(const std::filesystem::path& path, data::PoseFile& pose_file,
                     const ProgressObserver& on_progress, const FramePredicate& should_process,
                     const FramePredicate& should_continue) override {
    VideoReader reader(path);
    pose_file.joint_names = config_.get_layout().joints;
    pose_file.is_extracted = true;
    cv::Size frame_size;
    const std::string task_name = path.filename();
    const int64_t end_frame_number = std::max(reader.estimate_last_frame_number(), 1L) + 1;
    for (int64_t index = 0, frame_number = 0;
         (index == 0 || should_continue(frame_number)) && reader.grab_frame(); ++index) {
      frame_number = reader.get_frame_number();
      if (index % config_.frame_step != 0 || !should_process(frame_number)) continue;
      if (!detector_) {
        detector_ = std::make_unique<OnnxModel>(config_.detector, "detector.file",
                                                cv::Size(640, 640), options_);
      }
      load_pose_model();
      on_progress(task_name, std::min(frame_number, end_frame_number - 1), end_frame_number);
      const cv::Mat image = reader.resize_to_square_pixels(reader.decode_frame());
      if (frame_size.empty()) frame_size = image.size();
      if (image.size() != frame_size) {
        throw_file_error(path, "frame {} is {}x{}, but earlier frames are {}x{}. Use one size.",
                         frame_number, image.cols, image.rows, frame_size.width, frame_size.height);
      }
      add_frame(image, frame_number, pose_file);
    }
    on_progress(task_name, end_frame_number, end_frame_number);
    pose_file.fps = reader.get_fps();
    reader.warn_if_fps_varies();
  }

  data::Clip estimate_clip_keypoints(data::Clip clip) override {
    VideoReader reader(clip.video_ref.path, get_frame_source().get());
    load_pose_model();
    const int64_t frame_count = std::ssize(clip.video_ref.frame_numbers);
    const std::vector<data::Track> box_tracks = clip.people;
    const int64_t point_count = frame_count * config_.get_layout().size();
    for (data::Track& track : clip.people) track.keypoints.assign(point_count, data::kMissingPoint);
    for (int64_t t = 0; t < frame_count; ++t) {
      const cv::Mat image = reader.read_frame(clip.video_ref.frame_numbers[t]);
      const float x_scale = static_cast<float>(image.cols) / clip.width;
      const float y_scale = static_cast<float>(image.rows) / clip.height;
      std::vector<data::Box> boxes;
      std::vector<size_t> person_indices;
      for (size_t n = 0; n < box_tracks.size(); ++n) {
        const auto box = data::compute_bounding_box(data::TrackView(box_tracks[n].keypoints, 4)[t]);
        if (!(box.get_width() > 0)) continue;
        boxes.push_back(box.scale_by(x_scale, y_scale));
        person_indices.push_back(n);
      }
      for (size_t i = 0; data::Keypoints& pose : estimate_frame_poses(image, boxes)) {
        for (data::Point2f& point : pose) point = {point.x / x_scale, point.y / y_scale};
        data::set_pose(clip.people[person_indices[i++]], t, pose);
      }
    }
    return clip;
  }

  [[nodiscard]] std::optional<double> get_inference_time_fraction() const override {
    if (!stopwatch_) return std::nullopt;
    const double detector_seconds = detector_ ? detector_->get_inference_seconds() : 0;
    const double pose_seconds = pose_model_ ? pose_model_->get_inference_seconds() : 0;
    return (detector_seconds + pose_seconds) / stopwatch_->get_elapsed_seconds();
  }

 private:
  void load_pose_model() {
    if (!pose_model_ && !config_.boxes_only) {
      pose_model_.emplace(config_.pose, "pose.file", cv::Size(192, 256), options_);
    }
    if (!stopwatch_) stopwatch_.emplace();
  }

  std::vector<data::Keypoints> estimate_frame_poses(const cv::Mat& image,
                                                    std::span<const data::Box> boxes) {
    if (pose_model_) return estimate_poses(*pose_model_, config_, image, boxes);
    std::vector<data::Keypoints> corners(boxes.size());
    std::ranges::transform(boxes, corners.begin(), &data::Box::get_corners);
    return corners;
  }

  void add_frame(const cv::Mat& image, int64_t frame_number, data::PoseFile& pose_file) {
    pose_file.frame_numbers.push_back(frame_number);
    pose_file.frame_sizes = {{static_cast<float>(image.cols), static_cast<float>(image.rows)}};
    const auto boxes = detect_people(*detector_, image, config_.detector_threshold);
    for (data::Keypoints& pose : estimate_frame_poses(image, boxes)) {
      if (data::are_all_missing(pose)) continue;
      for (data::Point2f& point : pose) {  // two decimals keep the JSON file small
        point = {std::round(100 * point.x) / 100, std::round(100 * point.y) / 100};
      }
      pose_file.poses.push_back({.frame_number = frame_number, .keypoints = std::move(pose)});
    }
  }

  EstimatorConfig config_;
  ExecutionOptions options_;
  std::unique_ptr<OnnxModel> detector_;
  std::optional<OnnxModel> pose_model_;
  std::optional<Stopwatch> stopwatch_;  // started once the models are loaded
};

}  // namespace

std::unique_ptr<PoseEstimator> make_pose_estimator(const EstimatorConfig& config,
                                                   ExecutionOptions execution_options) {
  return std::make_unique<TopDownEstimator>(config, execution_options);
}

}  // namespace osgar::vision
