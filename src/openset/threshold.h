#pragma once

#include <vector>

namespace osgar::openset {

/// Returns element floor(acceptance_rate * n) of the n sorted `scores` of known clips. Only a
/// higher score is rejected, so at least that fraction of these clips is accepted.
double fit_threshold(std::vector<double> scores, double acceptance_rate);

}  // namespace osgar::openset
