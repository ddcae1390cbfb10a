#pragma once

#include "osgar/data/dataset.h"

namespace osgar::data {

/// Removes each per-person action label that matches one of `untrained_classes`, as `setting`
/// matches `l_set`, and returns those actions. Such people also occur in clips of known classes, so
/// their labels would leak the class into training.
std::vector<std::string> mask_actions(Dataset& dataset,
                                      std::span<const std::string> untrained_classes);

}  // namespace osgar::data
