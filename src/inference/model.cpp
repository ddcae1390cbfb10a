#include "osgar/inference/model.h"

#include <algorithm>

namespace osgar::inference {

void ClipHashSet::add_hashes(std::span<const int64_t> new_hashes) {
  hashes.insert(hashes.end(), new_hashes.begin(), new_hashes.end());
  std::ranges::sort(hashes);
  hashes.erase(std::ranges::unique(hashes).begin(), hashes.end());
}

bool ClipHashSet::contains(int64_t hash) const { return std::ranges::binary_search(hashes, hash); }

ModelSpec read_model_spec(ConfigSection& config) {
  ModelSpec spec{.network_spec = openset::read_network_spec(config)};
  ConfigSection section = config.get_section("score");
  const auto& score_type = section.read_registry_entry("name", openset::get_score_types());
  spec.score_spec = score_type.configure(section, spec.get_backbone());
  section.read("accept", spec.acceptance_rate,
               {.minimum = 0, .maximum = 1, .excludes_minimum = true});
  for (const char* section_name : {"features", "model", "method", "score"})
    spec.config.set(section_name, config.get_section(section_name).get_resolved_node());
  return spec;
}

}  // namespace osgar::inference
