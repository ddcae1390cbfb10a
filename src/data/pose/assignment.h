#pragma once

#include <span>
#include <vector>

namespace osgar::data {

/// Returns a distinct column for each row, at minimum total cost (the Hungarian algorithm).
/// costs: [row_count, column_count], finite, with row_count <= column_count
std::vector<size_t> solve_linear_assignment(std::span<const double> costs, size_t row_count,
                                            size_t column_count);

}  // namespace osgar::data
