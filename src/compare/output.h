#pragma once

#include "compare/comparison.h"

namespace osgar::compare {

/// Returns a table of the differences in percentage points, followed by the notes and warnings.
std::string format_comparison_text(const RunComparison& comparison);
/// Returns the JSON document that docs/compare.md describes.
std::string format_comparison_json(const RunComparison& comparison);

}  // namespace osgar::compare
