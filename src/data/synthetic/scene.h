#pragma once

#include "data/synthetic/body.h"

namespace osgar::data::synthetic {

enum class Play : uint8_t { kSet, kSpike, kPass, kWinpoint };

constexpr int kTeamSize = 6;
using Team = std::array<PlayerState, kTeamSize>;

/// Returns the left team and the right team. The right team performs `play`.
std::array<Team, 2> generate_scene(Play play, PortableRandom& random);

}  // namespace osgar::data::synthetic
