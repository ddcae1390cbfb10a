#include "vision/renderer.h"

#include <opencv2/imgcodecs.hpp>
#include <opencv2/imgproc.hpp>

#include "base/file_io.h"
#include "base/output_guard.h"
#include "osgar/base/error.h"
#include "vision/skeleton.h"
#include "vision/video_reader.h"

namespace osgar::vision {
namespace {

namespace fs = std::filesystem;
using namespace std::string_view_literals;

// Each file ends with a marker, which check_output_path requires before it is overwritten.
constexpr std::string_view kMp4Box = "\0\0\0\024freeosgar render"sv;
constexpr std::string_view kPngChunk = "\0\0\0\x15tEXtSoftware\0osgar render\xab\xd7\x72\xc4"sv;
constexpr size_t kPngEndChunkSize = 12;
static_assert(kMp4Box.ends_with(outputs::kRenderingMarker));

constexpr double kMaxSceneWidth = 1280;
constexpr double kMaxSceneHeight = 720;
constexpr int kMinBannerWidth = 960;
constexpr int kBannerHeight = 96;
constexpr int kMargin = 20;
constexpr int kGaugeWidth = 300;

// Colors are BGR. kGroupColors is the colorblind-safe Okabe-Ito palette.
const cv::Scalar kGroupColors[] = {{233, 180, 86},  {0, 159, 230},  {115, 158, 0},
                                   {167, 121, 204}, {66, 228, 240}, {0, 94, 213}};
const cv::Scalar kBackgroundColor(46, 38, 32);
const cv::Scalar kBannerColor(28, 23, 20);
const cv::Scalar kGray(165, 160, 155);
const cv::Scalar kWhite(245, 245, 245);
const cv::Scalar kKnownColor(140, 205, 90);
const cv::Scalar kUnknownColor(100, 105, 250);
const cv::Scalar kIncorrectColor(60, 200, 255);

int round_to_even(double value) { return 2 * std::max(1, cvRound(value / 2)); }

/// Draws `text` at `scale`, or smaller if it would exceed `max_width` pixels.
void draw_text(cv::Mat& image, const std::string& text, cv::Point origin, double scale,
               const cv::Scalar& color, int max_width = kGaugeWidth) {
  const int width = cv::getTextSize(text, cv::FONT_HERSHEY_DUPLEX, scale, 1, nullptr).width;
  if (width > max_width) scale = scale * max_width / width;
  cv::putText(image, text, origin, cv::FONT_HERSHEY_DUPLEX, scale, color, 1, cv::LINE_AA);
}

void draw_banner(cv::Mat banner, const RenderSpec& spec, const FrameOverlay& overlay) {
  banner = kBannerColor;
  const int gauge_left = banner.cols - kMargin - kGaugeWidth;
  cv::Scalar color = overlay.is_rejected ? kUnknownColor : kKnownColor;
  if (overlay.is_incorrect) color = kIncorrectColor;
  const int text_width = gauge_left - 2 * kMargin;
  draw_text(banner, overlay.label, {kMargin, 36}, 1.0, overlay.score ? color : kGray, text_width);
  draw_text(banner, overlay.detail, {kMargin, 62}, 0.55, kWhite, text_width);
  draw_text(banner, spec.note, {kMargin, 84}, 0.45, kGray, text_width);
  if (!overlay.score) return;

  const int gauge_center = gauge_left + kGaugeWidth / 2;
  const double offset = std::clamp((*overlay.score - spec.threshold) / spec.gauge_range, -1.0, 1.0);
  cv::rectangle(banner, {gauge_left, 42, kGaugeWidth / 2, 10}, kKnownColor / 2, cv::FILLED);
  cv::rectangle(banner, {gauge_center, 42, kGaugeWidth / 2, 10}, kUnknownColor / 2, cv::FILLED);
  cv::line(banner, {gauge_center, 36}, {gauge_center, 57}, kWhite, 2);
  const cv::Point marker(gauge_center + cvRound(offset * kGaugeWidth / 2), 47);
  cv::circle(banner, marker, 8, color, cv::FILLED, cv::LINE_AA);
  draw_text(banner, fmt::format("score {:.5g}   threshold {:.5g}", *overlay.score, spec.threshold),
            {gauge_left, 26}, 0.55, kWhite);
  draw_text(banner, "known", {gauge_left, 76}, 0.45, kGray);
  draw_text(banner, "unknown", {gauge_left + kGaugeWidth - 66, 76}, 0.45, kGray);
}

class FrameRenderer {
 public:
  explicit FrameRenderer(const RenderSpec& spec) : spec_(spec) {
    configure_opencv();
    const auto [width, height] = spec.frame_size;
    const double scale = std::min(kMaxSceneWidth / width, kMaxSceneHeight / height);
    scene_size_ = {round_to_even(scale * width), round_to_even(scale * height)};
    image_ = cv::Mat(scene_size_.height + kBannerHeight,
                     std::max(scene_size_.width, kMinBannerWidth), CV_8UC3, kBannerColor);
    if (!spec.video_ref.path.empty()) reader_.emplace(spec.video_ref.path);
  }

  [[nodiscard]] cv::Size get_image_size() const { return image_.size(); }

  /// Returns the BGR image for `frame_index`, which must not decrease. The next call overwrites it.
  const cv::Mat& render_frame(int64_t frame_index) {
    cv::Mat scene = image_(cv::Rect({(image_.cols - scene_size_.width) / 2, 0}, scene_size_));
    const int64_t frame_number = spec_.video_ref.frame_numbers[frame_index];
    const std::vector<data::Keypoints>& tracks = spec_.video_ref.synthetic_tracks;
    if (!tracks.empty()) {
      draw_synthetic_frame(tracks, frame_number, scene_size_).copyTo(scene);
    } else if (reader_) {
      resize_image(reader_->read_frame(frame_number), scene_size_).copyTo(scene);
    } else {
      scene = kBackgroundColor;
    }
    const bool needs_outline = reader_ || !tracks.empty();
    const cv::Point2d scale(scene_size_.width / static_cast<double>(spec_.frame_size.width),
                            scene_size_.height / static_cast<double>(spec_.frame_size.height));
    const FrameOverlay overlay = spec_.get_overlay(frame_index);
    for (const auto& [keypoints, color_index] : overlay.skeletons) {
      if (needs_outline) draw_skeleton(scene, keypoints, spec_.layout, scale, kBannerColor, 4);
      const cv::Scalar& color =
          color_index < 0 ? kGray : kGroupColors[color_index % std::size(kGroupColors)];
      draw_skeleton(scene, keypoints, spec_.layout, scale, color, 2);
    }
    draw_banner(image_.rowRange(scene_size_.height, image_.rows), spec_, overlay);
    return image_;
  }

 private:
  const RenderSpec& spec_;
  cv::Size scene_size_;
  cv::Mat image_;  // the scene, with the banner below it
  std::optional<VideoReader> reader_;
};

}  // namespace

void render_image(const RenderSpec& spec, int64_t frame_index, const fs::path& path) {
  FrameRenderer renderer(spec);
  std::vector<uint8_t> bytes;
  cv::imencode(".png", renderer.render_frame(frame_index), bytes, {cv::IMWRITE_PNG_COMPRESSION, 6});
  bytes.insert(bytes.end() - kPngEndChunkSize, kPngChunk.begin(), kPngChunk.end());
  write_file(path, std::string(bytes.begin(), bytes.end()));
}

void render_video(const RenderSpec& spec, const fs::path& path,
                  const ProgressObserver& on_progress) {
  FrameRenderer renderer(spec);
  AtomicFile file(fs::absolute(path), ".partial.mp4");
  const int codec = cv::VideoWriter::fourcc('a', 'v', 'c', '1');
  cv::VideoWriter writer(file.get_temporary_path(), cv::CAP_FFMPEG, codec, spec.fps,
                         renderer.get_image_size());
  if (!writer.isOpened()) {
    throw_file_error(path, "cannot be written. Check that FFmpeg supports H.264.");
  }
  const int64_t frame_count = std::ssize(spec.video_ref.frame_numbers);
  for (int64_t i = 0; i < frame_count; ++i) {
    writer.write(renderer.render_frame(i));
    on_progress("rendering", i + 1, frame_count);
  }
  writer.release();
  // cv::VideoWriter reports no write errors, but a truncated file has no index and fails to open.
  if (!cv::VideoCapture(file.get_temporary_path(), cv::CAP_FFMPEG).isOpened()) {
    throw_file_error(path, "cannot be written. Check the free disk space.");
  }
  file.append(kMp4Box);
  file.commit();
}

}  // namespace osgar::vision
