// Replaces src/vision/pose/ in a build without ONNX Runtime or OpenCV.

#include "osgar/base/error.h"
#include "vision/pose_estimator.h"

namespace osgar::vision {

std::unique_ptr<PoseEstimator> make_pose_estimator(const EstimatorConfig&, ExecutionOptions) {
  throw_user_error(
      "osgar was built without OpenCV or ONNX Runtime, which pose estimation requires. Install "
      "both and rebuild, or use scripts/run.sh.");
}

}  // namespace osgar::vision
