#pragma once

#include <ATen/core/Tensor.h>

namespace osgar::ops {

/// Computes RoIAlign (He et al. 2017), as torchvision does with `aligned=True, sampling_ratio=2`:
/// each bin of a box is the mean of four bilinear samples. `boxes` receives no gradient.
///
/// feature_maps: [F, C, H, W]
/// boxes:        [F, N, 4]: x1, y1, x2, y2, in feature map coordinates
/// returns:      [F, N, bin_count, bin_count, C]
at::Tensor roi_align(const at::Tensor& feature_maps, const at::Tensor& boxes, int64_t bin_count);

}  // namespace osgar::ops
