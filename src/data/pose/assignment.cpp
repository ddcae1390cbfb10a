#include "data/pose/assignment.h"

#include <cstdint>
#include <limits>

namespace osgar::data {

std::vector<size_t> solve_linear_assignment(std::span<const double> costs, size_t row_count,
                                            size_t column_count) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  // Invariant: cost - row potential - column potential is >= 0, and 0 for an assigned pair.
  // Each row starts at a virtual column and follows the shortest augmenting path to a free column.
  const size_t virtual_column = column_count;
  const size_t no_row_index = row_count;
  std::vector<double> row_potential(row_count);
  std::vector<double> column_potential(column_count + 1);
  std::vector<size_t> assigned_row(column_count + 1, no_row_index);
  std::vector<size_t> predecessor(column_count);
  std::vector<double> slack;
  std::vector<uint8_t> is_visited;
  for (size_t row = 0; row < row_count; ++row) {
    slack.assign(column_count + 1, kInfinity);
    is_visited.assign(column_count + 1, 0);
    size_t column = virtual_column;
    assigned_row[virtual_column] = row;
    while (assigned_row[column] != no_row_index) {
      is_visited[column] = 1;
      size_t next_column = virtual_column;
      double min_slack = kInfinity;
      for (size_t c = 0; c < column_count; ++c) {
        if (is_visited[c]) continue;
        const double reduced_cost = costs[assigned_row[column] * column_count + c] -
                                    row_potential[assigned_row[column]] - column_potential[c];
        if (reduced_cost < slack[c]) {
          slack[c] = reduced_cost;
          predecessor[c] = column;
        }
        if (slack[c] < min_slack) {
          min_slack = slack[c];
          next_column = c;
        }
      }
      for (size_t c = 0; c <= column_count; ++c) {
        slack[c] -= min_slack;
        if (!is_visited[c]) continue;
        row_potential[assigned_row[c]] += min_slack;
        column_potential[c] -= min_slack;
      }
      column = next_column;
    }
    for (; column != virtual_column; column = predecessor[column]) {
      assigned_row[column] = assigned_row[predecessor[column]];
    }
  }
  std::vector<size_t> assigned_columns(row_count);
  for (size_t c = 0; c < column_count; ++c) {
    if (assigned_row[c] != no_row_index) assigned_columns[assigned_row[c]] = c;
  }
  return assigned_columns;
}

}  // namespace osgar::data
