#pragma once

#include "run/data.h"

namespace osgar::run {

/// Returns a key that is equal for configs that read the same dataset.
std::string make_dataset_cache_key(const Config& config);

/// Holds the most recent dataset and its most recent split, for consecutive runs of one process.
class DatasetCache {
 public:
  /// As load_open_set_data(). The result is valid until the next call.
  const OpenSetData& load_data(const Config& config);

 private:
  std::string dataset_key_;  // each key is empty while its value is invalid
  data::Dataset dataset_;
  std::string split_key_;
  OpenSetData data_;
};

}  // namespace osgar::run
