#pragma once

#include "osgar/models/backbone.h"

namespace osgar::models {

BackboneSpec configure_osgar(ConfigSection& model);        // OSGAR, eq. 1-7
BackboneSpec configure_tracks(ConfigSection& model);       // pooled per-person track embeddings
BackboneSpec configure_composer(ConfigSection& model);     // Zhou et al., ECCV 2022
BackboneSpec configure_groupformer(ConfigSection& model);  // Li et al., ICCV 2021: the pose branch
BackboneSpec configure_arg(ConfigSection& model);          // Wu et al., CVPR 2019
BackboneSpec configure_din(ConfigSection& model);          // Yuan et al., ICCV 2021
BackboneSpec configure_dfwsgar(ConfigSection& model);      // Kim et al., CVPR 2022
BackboneSpec configure_statistics(ConfigSection& model);   // the trivial baselines

/// Returns a BackboneSpec::build function that constructs `Module(config, shape)`.
template <typename Module, typename Config>
auto make_factory(const Config& config) {
  return [config](const InputShape& shape) { return std::make_shared<Module>(config, shape); };
}

}  // namespace osgar::models
