// Replaces src/vision/*.cpp in a build without OpenCV.

#include "osgar/base/error.h"
#include "osgar/vision/frames.h"
#include "vision/renderer.h"

namespace osgar::vision {
namespace fs = std::filesystem;
namespace {

[[noreturn]] void throw_opencv_missing() {
  throw_user_error(
      "osgar was built without OpenCV, which image and video I/O requires. Install it and "
      "rebuild, or use scripts/run.sh.");
}

}  // namespace

std::shared_ptr<const data::FrameSource> get_frame_source() { throw_opencv_missing(); }
std::string encode_jpeg_frame(const data::VideoClipRef&, int64_t, data::ImageSize) {
  throw_opencv_missing();
}
void render_image(const RenderSpec&, int64_t, const fs::path&) { throw_opencv_missing(); }
void render_video(const RenderSpec&, const fs::path&, const ProgressObserver&) {
  throw_opencv_missing();
}

}  // namespace osgar::vision
