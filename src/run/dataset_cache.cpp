#include "run/dataset_cache.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "base/log.h"

namespace osgar::run {
namespace {

// The readers of other formats derive the clip duration from the clips of the known classes.
constexpr std::string_view kSplitIndependentFormats[] = {"volleyball", "volleyball-boxes", "cad",
                                                         "social-cad", "simulated"};

std::string format_section(const Config& config, const char* section_name) {
  return config.resolved_settings.find(section_name)->to_yaml();
}

std::string make_split_key(const Config& config) {
  return fmt::format("{}\n{}\n{}", make_dataset_cache_key(config), format_section(config, "split"),
                     config.model.get_backbone().uses_action_labels);
}

}  // namespace

std::string make_dataset_cache_key(const Config& config) {
  std::string key = fmt::format("{}\n{}\n{}\n", format_section(config, "data"),
                                config.get_text("split.evaluate_on"),
                                fmt::underlying(config.model.get_backbone().input_spec.modality));
  if (std::ranges::count(kSplitIndependentFormats, config.get_text("data.format")) == 0)
    key += fmt::format("{}", config.split.get_untrained_classes());
  return key;
}

const OpenSetData& DatasetCache::load_data(const Config& config) {
  std::string split_key = make_split_key(config);
  if (split_key == split_key_) return data_;
  split_key_.clear();
  data_ = {};
  if (std::string dataset_key = make_dataset_cache_key(config); dataset_key != dataset_key_) {
    dataset_key_.clear();
    dataset_ = {};  // freed first, so that two datasets are never in memory
    log::info("Reading the dataset");
    dataset_ = read_dataset(config);
    dataset_key_ = std::move(dataset_key);
  }
  data_ = make_open_set_data(config, dataset_);
  split_key_ = std::move(split_key);
  return data_;
}

}  // namespace osgar::run
