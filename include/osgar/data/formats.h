#pragma once

#include "osgar/data/dataset.h"

namespace osgar::data {

struct DatasetFormat {
  std::string_view name;
  std::string_view description;
  DatasetReader (*configure)(ConfigSection& section);  // reads the format's keys of `data`
  bool has_frames = false;                             // true if it supports RGB input
};

std::span<const DatasetFormat> get_formats();

/// Returns the reader that `format` in the `data` section selects. For every format, the clips are
/// in natural order of their ids, each has a person, each person has a visible joint, and each
/// joint is finite or kMissingPoint.
DatasetReader configure_reader(ConfigSection& section);

}  // namespace osgar::data
