#include "models/stems/rgb_stems.h"

#include "io/hf_hub.h"
#include "ops/roi_align.h"
#include "torch_utils/precision.h"

namespace osgar::models {
namespace {

using at::Tensor;

constexpr int64_t kChannelCount = ResNet18Impl::kChannelCount;
constexpr int64_t kRoiSize = 5;       // RoIAlign bins per axis
constexpr int64_t kMotionWidth = 64;  // width of the correlated descriptors
constexpr int64_t kWindowSize = 11;   // size of the correlation window, in cells

/// Returns the images at `frame_indices`, or all images if it is undefined: [B K, H, W, 3].
Tensor gather_images(const batching::ClipTensors& clips, const Tensor& frame_indices) {
  const bool is_subset = frame_indices.defined() && frame_indices.size(1) != clips.images.size(1);
  return (is_subset ? gather_frames(clips.images, frame_indices) : clips.images).flatten(0, 1);
}

/// Returns the dot product of each cell with its neighbors in the next frame. The last frame is
/// correlated with itself. [B, K, H, W, C] -> [B, K, H, W, kWindowSize^2]
Tensor compute_local_correlation(const Tensor& x) {
  const Tensor next_frames = at::cat({x.slice(1, 1), x.slice(1, -1)}, 1);
  constexpr int64_t kPadding = kWindowSize / 2;
  const Tensor neighbor_rows =
      at::constant_pad_nd(next_frames, {0, 0, kPadding, kPadding, kPadding, kPadding})
          .unfold(2, kWindowSize, 1);
  // Correlate with entire rows, [B, K, H, W, W + 10, 11], then extract the diagonal band.
  const Tensor row_correlation =
      x.matmul(neighbor_rows.transpose(3, 4).flatten(4)).unflatten(4, {-1, kWindowSize});
  return row_correlation.unfold(4, kWindowSize, 1).diagonal(0, 3, 4).movedim(5, 3).flatten(4);
}

}  // namespace

RgbConfig read_rgb_config(ConfigSection& model) {
  RgbConfig config;
  model.read_enum("input", config.is_enabled, {"keypoints", "pixels"});
  if (config.is_enabled) io::read_model_name(model, "weights", config.weights_path);
  return config;
}

BackboneSpec apply_rgb_config(BackboneSpec spec, const RgbConfig& config,
                              data::InputModality modality) {
  spec.is_adapted = !config.is_enabled;
  if (!config.is_enabled) return spec;
  spec.input_spec = {modality};
  if (config.weights_path != "none") spec.weights_path = config.weights_path;
  return spec;
}

BoxStem::BoxStem(int64_t width, bool freeze_encoder)
    : freeze_encoder_(freeze_encoder),
      image_encoder_(register_module("trunk", ResNet18())),
      projection_(register_module("project", Linear(kRoiSize * kRoiSize * kChannelCount, width))),
      norm_(register_module("norm", LayerNorm(width))) {
  image_encoder_->is_frozen = freeze_encoder;
}

PersonTokens BoxStem::forward(const batching::Batch& batch, const Tensor& frame_indices) {
  const batching::ClipTensors& clips = batch.clips;
  const ops::PackedLayout people(batch.present, batch.joints);
  const Tensor feature_maps = image_encoder_(gather_images(clips, frame_indices));
  Tensor corners = clips.keypoints / clips.frame_size.view({-1, 1, 1, 1, 2});
  if (frame_indices.defined()) corners = gather_person_frames(corners, frame_indices);
  corners.select(-1, 0).mul_(static_cast<double>(clips.images.size(3)) / ResNet18Impl::kStride);
  corners.select(-1, 1).mul_(static_cast<double>(clips.images.size(2)) / ResNet18Impl::kStride);
  // [B, N, K, 4]. A missing box is moved outside the feature map, where RoIAlign returns zeros.
  const Tensor boxes = at::cat({corners.amin(3), corners.amax(3)}, -1).nan_to_num(-2);
  const Tensor crops = ops::roi_align(feature_maps, boxes.transpose(1, 2).flatten(0, 1), kRoiSize);
  const Tensor padded_crops = crops.flatten(2).unflatten(0, {clips.size(), -1}).transpose(1, 2);
  return {people, batch.present, norm_(projection_(people.pack(padded_crops))).relu()};
}

FeatureMapStem::FeatureMapStem(int64_t width)
    : image_encoder_(register_module("trunk", ResNet18())),
      descriptor_layer_(register_module("describe", Linear(kChannelCount, kMotionWidth))),
      motion_layer_(register_module("motion", Linear(kWindowSize * kWindowSize, kChannelCount))),
      projection_(register_module("project", Linear(kChannelCount, width))) {
  register_position_embedding(width);
}

SceneTokens FeatureMapStem::forward(const batching::Batch& batch, const Tensor& frame_indices) {
  const Tensor images = gather_images(batch.clips, frame_indices);
  const Tensor feature_maps =  // [B, K, H, W, 512]
      image_encoder_(images).movedim(1, 3).unflatten(0, frame_indices.sizes());
  const Tensor descriptors = torch_utils::promote_to_float32(descriptor_layer_(feature_maps));
  const Tensor correlation =
      compute_local_correlation(descriptors / descriptors.norm(2, -1, true).clamp_min(1e-6));
  const Tensor projected_maps = projection_(feature_maps + motion_layer_(correlation));
  const Tensor features = projected_maps.flatten(2, 3).transpose(1, 2);  // [B, H W, K, D]
  const auto compute_centers = [&](int64_t axis) {
    const int64_t cell_count = feature_maps.size(axis);
    return (at::arange(cell_count, descriptors.options()) + 0.5) / cell_count;
  };
  const Tensor position = at::cartesian_prod({compute_centers(2), compute_centers(3)}).flip(1);
  return {ops::PackedLayout(features.size(0), features.size(1)), features.flatten(0, 1),
          compute_position_embedding(position).unsqueeze(1).repeat({features.size(0), 1, 1})};
}

}  // namespace osgar::models
