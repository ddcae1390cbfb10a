#pragma once

namespace osgar::metrics {

constexpr bool is_rejected(double score, double threshold) { return score > threshold; }

}  // namespace osgar::metrics
