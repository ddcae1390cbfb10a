#include "openset/threshold.h"

#include <algorithm>

namespace osgar::openset {

double fit_threshold(std::vector<double> scores, double acceptance_rate) {
  constexpr double kEpsilon = 1e-9;  // 0.29 * 100 is slightly less than 29 in floating point
  const double rank = acceptance_rate * static_cast<double>(scores.size()) + kEpsilon;
  std::ranges::sort(scores);
  return scores.at(std::min(static_cast<size_t>(rank), scores.size() - 1));
}

}  // namespace osgar::openset
