#pragma once

#include "osgar/openset/method.h"

namespace osgar::openset {

/// Reads the key `scales`, a nonempty subset of the backbone's scale names that defaults to all.
/// Returns their indices in BackboneOutput::scales, ascending.
std::vector<size_t> read_scale_indices(ConfigSection& section, const BackboneSpec& backbone);

}  // namespace osgar::openset
