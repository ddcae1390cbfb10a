#pragma once

#include "osgar/data/dataset.h"

namespace osgar::data {

/// Returns whether `a` precedes `b` lexicographically. A missing coordinate sorts last.
bool compare_keypoints(const Keypoints& a, const Keypoints& b);

/// Returns indices into Clip::people, sorted by mean x, then mean y, then compare_keypoints().
/// Keeps the `max_person_count` people with the most visible joints; ties go to the tallest.
std::vector<size_t> select_people(const Clip& clip, int64_t max_person_count);

}  // namespace osgar::data
