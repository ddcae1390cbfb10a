#include "vision/video_reader.h"

#include <algorithm>
#include <cstdlib>
#include <mutex>
#include <opencv2/core/utils/logger.hpp>
#include <opencv2/imgcodecs.hpp>
#include <opencv2/imgproc.hpp>

#include "base/file_io.h"
#include "base/log.h"
#include "osgar/base/error.h"

namespace osgar::vision {
namespace fs = std::filesystem;

void configure_opencv() {
  static std::once_flag once_flag;
  std::call_once(once_flag, [] {
    ::setenv("OPENCV_FFMPEG_LOGLEVEL", "-8", /*replace=*/0);
    cv::utils::logging::setLogLevel(cv::utils::logging::LOG_LEVEL_SILENT);
    cv::setNumThreads(1);
  });
}

cv::Mat resize_image(const cv::Mat& image, cv::Size size) {
  // Repeated halving prevents bilinear aliasing, at a fraction of the cost of INTER_AREA.
  const bool should_halve = image.cols >= 2 * size.width && image.rows >= 2 * size.height;
  cv::Mat resized_image;
  cv::resize(image, resized_image, should_halve ? image.size() / 2 : size);
  return resized_image.size() == size ? resized_image : resize_image(resized_image, size);
}

VideoReader::VideoReader(fs::path path, const data::FrameSource* frame_source)
    : path_(std::move(path)) {
  configure_opencv();
  if (!fs::is_directory(path_)) {
    open_video();
    return;
  }
  image_paths_ = frame_source != nullptr
                     ? frame_source->get_images(path_)
                     : std::make_shared<const data::NumberedFiles>(data::list_images(path_));
  if (image_paths_->empty())
    throw_file_error(path_, "no numbered images. Name them as in 0001.jpg.");
}

void VideoReader::open_video() {
  if (!fs::is_regular_file(path_)) throw_file_error(path_, "file not found. Check the path.");
  // FFmpeg could interpret a relative path as a URL.
  if (!capture_.open(fs::absolute(path_), cv::CAP_FFMPEG)) {
    throw_file_error(path_, "corrupt or not a video. Restore it, or convert it to MP4.");
  }
  frame_number_ = -1;
}

void VideoReader::record_timestamp() {
  const double timestamp = get_timestamp();
  latest_frame_ = std::max(latest_frame_, {timestamp, frame_number_});
  if (frame_number_ == 0) {
    first_timestamp_ = timestamp;
    interval_start_ = {timestamp, 0};
  }
  if (const double seconds = (timestamp - interval_start_.first) / 1000; seconds >= 1) {
    interval_fps_.push_back(static_cast<double>(frame_number_ - interval_start_.second) / seconds);
    interval_start_ = {timestamp, frame_number_};
  }
}

bool VideoReader::grab_frame() {
  if (image_paths_) {
    const auto next_image = image_paths_->upper_bound(frame_number_);
    if (next_image != image_paths_->end()) frame_number_ = next_image->first;
    return next_image != image_paths_->end();
  }
  if (capture_.grab()) {
    ++frame_number_;
    record_timestamp();
    return true;
  }
  if (frame_number_ < 0) throw_file_error(path_, "no decodable frame. Restore it.");
  const double header_seconds =
      static_cast<double>(estimate_last_frame_number()) / capture_.get(cv::CAP_PROP_FPS);
  if (const double end_seconds = latest_frame_.first / 1000;
      end_seconds < 0.8 * header_seconds - 0.2) {
    log::warn("{}: may be truncated; it ends after {:.1f} s, but its header specifies {:.1f} s",
              path_.string(), end_seconds, header_seconds);
  }
  return false;
}

cv::Mat VideoReader::decode_frame() {
  cv::Mat image;
  if (!image_paths_) {
    if (capture_.retrieve(image)) return image;
    throw_file_error(path_, "frame {} is corrupt. Restore the video.", frame_number_);
  }
  // cv::imread would accept a truncated file and pad it with gray.
  const fs::path& image_path = data::find_image(*image_paths_, frame_number_, path_);
  std::string bytes = read_file(image_path, 1 << 30);
  const cv::Mat buffer(1, static_cast<int>(bytes.size()), CV_8U, bytes.data());
  if (!bytes.empty()) image = cv::imdecode(buffer, cv::IMREAD_COLOR);
  if (image.empty()) throw_file_error(image_path, "corrupt or not an image. Restore it.");
  return image;
}

cv::Mat VideoReader::resize_to_square_pixels(const cv::Mat& image) const {
  constexpr double kMaxPixelAspectRatio = 4;  // H.264's table ends at 32:11
  const double ratio = capture_.get(cv::CAP_PROP_SAR_NUM) / capture_.get(cv::CAP_PROP_SAR_DEN);
  const bool is_valid = ratio >= 1 / kMaxPixelAspectRatio && ratio <= kMaxPixelAspectRatio;
  if (!is_valid || ratio == 1) return image;
  // The ratio describes the stored frame, which OpenCV has rotated according to the metadata.
  const bool is_transposed = std::lround(capture_.get(cv::CAP_PROP_ORIENTATION_META)) % 180 != 0;
  cv::Size size = image.size();
  int& stored_width = is_transposed ? size.height : size.width;
  stored_width = std::max(cvRound(stored_width * ratio), 1);
  return resize_image(image, size);
}

/// Seeking by frame number is inexact with a variable frame rate or dropped frames, so this seeks
/// kSeekMargin frames early and identifies the resulting frame by its timestamp.
void VideoReader::seek_before_frame(int64_t frame_number, std::span<const double> timestamps) {
  constexpr int64_t kMinDistance = 250;
  constexpr int64_t kSeekMargin = 30;
  if (frame_number - frame_number_ < kMinDistance || frame_number >= std::ssize(timestamps)) return;
  capture_.set(cv::CAP_PROP_POS_MSEC, timestamps[frame_number - kSeekMargin]);
  const double timestamp = capture_.grab() ? get_timestamp() : -1;
  const int64_t new_frame_number = std::ranges::find(timestamps, timestamp) - timestamps.begin();
  if (new_frame_number <= frame_number && std::ranges::count(timestamps, timestamp) == 1) {
    frame_number_ = new_frame_number;
  } else {
    open_video();
  }
}

cv::Mat VideoReader::read_frame(int64_t frame_number, std::span<const double> timestamps) {
  if (image_paths_) frame_number_ = frame_number;
  seek_before_frame(frame_number, timestamps);
  while (frame_number_ < frame_number) {
    if (grab_frame()) continue;
    throw_file_error(path_, "ends at frame {}, but frame {} is required. Restore it.",
                     frame_number_, frame_number);
  }
  return decode_frame();
}

std::optional<double> VideoReader::get_fps() const {
  const double header_fps = capture_.get(cv::CAP_PROP_FPS);
  const double mean_fps =
      1000 * static_cast<double>(latest_frame_.second) / (latest_frame_.first - first_timestamp_);
  const bool is_mean_valid = std::isfinite(mean_fps) && mean_fps > 0;
  if (is_mean_valid && std::abs(mean_fps - header_fps) > 0.05 * mean_fps) return mean_fps;
  return header_fps > 0 ? std::optional(header_fps) : std::nullopt;
}

void VideoReader::warn_if_fps_varies() const {
  constexpr double kMaxFpsRatio = 1.25;
  if (interval_fps_.empty()) return;
  const auto [min_fps, max_fps] = std::ranges::minmax(interval_fps_);
  if (max_fps <= kMaxFpsRatio * min_fps) return;
  log::warn(
      "{}: the frame rate varies from {:.3g} to {:.3g} fps, which distorts window durations and "
      "speeds. Convert it to a constant rate, as with `ffmpeg -i INPUT -vf fps=30 OUTPUT`",
      path_.string(), min_fps, max_fps);
}

int64_t VideoReader::estimate_last_frame_number() const {
  if (image_paths_) return image_paths_->rbegin()->first;
  return std::llround(capture_.get(cv::CAP_PROP_FRAME_COUNT)) - 1;
}

}  // namespace osgar::vision
