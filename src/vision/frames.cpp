#include "osgar/vision/frames.h"

#include <mutex>
#include <numeric>
#include <opencv2/imgcodecs.hpp>
#include <opencv2/imgproc.hpp>

#include "vision/skeleton.h"
#include "vision/video_reader.h"

namespace osgar::vision {
namespace fs = std::filesystem;
namespace {

class OpenCvFrameSource : public data::FrameSource {
 public:
  /// Decodes the entire video, because the frame count in its header may be wrong. The size is the
  /// stored size even if the pixels are not square, as in the output of other pose estimators.
  data::VideoInfo probe_video(const fs::path& path) const override {
    VideoReader reader(path, this);
    reader.grab_frame();
    const cv::Size2f size = reader.decode_frame().size();
    data::VideoInfo info{{size.width, size.height}, reader.get_frame_number()};
    std::vector<double> timestamps = {reader.get_timestamp()};
    int64_t frame_stride = 0;
    while (reader.grab_frame()) {
      timestamps.push_back(reader.get_timestamp());
      frame_stride = std::gcd(frame_stride, reader.get_frame_number() - info.first_frame);
    }
    info.frame_stride = std::max(frame_stride, 1L);
    info.fps = reader.get_fps();
    reader.warn_if_fps_varies();
    info.last_frame = reader.get_frame_number();
    const std::scoped_lock lock(mutex_);
    timestamps_.try_emplace(path, std::move(timestamps));
    return info;
  }

  void read_frames(const data::VideoClipRef& video, std::span<const int64_t> frame_indices,
                   data::ImageSize image_size, std::span<uint8_t> rgb_buffer) const override {
    const cv::Size size(static_cast<int>(image_size.width), static_cast<int>(image_size.height));
    std::optional<VideoReader> reader;
    if (!video.path.empty()) reader.emplace(video.path, this);
    const std::span<const double> timestamps = get_timestamps(video.path);
    for (size_t i = 0; i < frame_indices.size(); ++i) {
      const int64_t frame_number = video.frame_numbers[frame_indices[i]];
      const auto image = reader ? resize_image(reader->read_frame(frame_number, timestamps), size)
                                : draw_synthetic_frame(video.synthetic_tracks, frame_number, size);
      cv::cvtColor(image, cv::Mat(size, CV_8UC3, &rgb_buffer[i * 3 * size.area()]),
                   cv::COLOR_BGR2RGB);
    }
  }

 private:
  std::span<const double> get_timestamps(const fs::path& path) const {
    const std::scoped_lock lock(mutex_);
    return timestamps_.contains(path) ? timestamps_.at(path) : std::span<const double>();
  }

  mutable std::mutex mutex_;
  mutable std::map<fs::path, const std::vector<double>> timestamps_;  // keyed by video path
};

}  // namespace

std::shared_ptr<const data::FrameSource> get_frame_source() {
  static const auto frame_source = std::make_shared<OpenCvFrameSource>();
  configure_opencv();
  return frame_source;
}

std::string encode_jpeg_frame(const data::VideoClipRef& video, int64_t frame_index,
                              data::ImageSize size) {
  cv::Mat image(static_cast<int>(size.height), static_cast<int>(size.width), CV_8UC3);
  get_frame_source()->read_frames(video, {&frame_index, 1}, size, {image.data, 3 * image.total()});
  cv::cvtColor(image, image, cv::COLOR_RGB2BGR);
  std::vector<uint8_t> bytes;
  cv::imencode(".jpg", image, bytes, {cv::IMWRITE_JPEG_QUALITY, 80});
  return {bytes.begin(), bytes.end()};
}

}  // namespace osgar::vision
