#pragma once

#include <opencv2/videoio.hpp>

#include "data/video_files.h"

namespace osgar::vision {

/// Reads a video file or a directory of numbered images in ascending frame order.
class VideoReader {
 public:
  /// Throws UserError if `path` cannot be opened. `frame_source`, if set, caches its listing.
  explicit VideoReader(std::filesystem::path path, const data::FrameSource* frame_source = nullptr);

  /// Advances to the next frame. Returns false at the end.
  bool grab_frame();
  /// These return the current frame's number, its timestamp in milliseconds, and its BGR image.
  [[nodiscard]] int64_t get_frame_number() const { return frame_number_; }
  [[nodiscard]] double get_timestamp() const { return capture_.get(cv::CAP_PROP_POS_MSEC); }
  cv::Mat decode_frame();

  /// Returns the decoded `image` at its display size, which differs if its pixels are not square.
  [[nodiscard]] cv::Mat resize_to_square_pixels(const cv::Mat& image) const;

  /// Returns the image of `frame_number`; throws UserError if it does not exist. Given the
  /// `timestamps` of all frames, it advances by seeking instead of decoding every frame.
  cv::Mat read_frame(int64_t frame_number, std::span<const double> timestamps = {});

  /// Returns the header's frame rate, or the measured mean if the two differ by more than 5%.
  [[nodiscard]] std::optional<double> get_fps() const;
  /// Logs a warning if the frame rate differs by over 25% between seconds of the grabbed frames.
  void warn_if_fps_varies() const;
  /// Returns the last frame number according to the header, which may be inaccurate.
  [[nodiscard]] int64_t estimate_last_frame_number() const;

 private:
  void open_video();
  void record_timestamp();
  void seek_before_frame(int64_t frame_number, std::span<const double> timestamps);

  std::filesystem::path path_;
  std::shared_ptr<const data::NumberedFiles> image_paths_;  // null for a video file
  cv::VideoCapture capture_;
  int64_t frame_number_ = -1;
  double first_timestamp_ = 0;
  std::pair<double, int64_t> latest_frame_;    // timestamp and number; final frames may report 0 ms
  std::pair<double, int64_t> interval_start_;  // the first frame of the current second
  std::vector<double> interval_fps_;           // the frame rate of each completed second
};

/// Disables the logging of OpenCV and FFmpeg, and OpenCV's thread pool.
void configure_opencv();

cv::Mat resize_image(const cv::Mat& image, cv::Size size);

}  // namespace osgar::vision
