#include "data/synthetic/scene.h"

#include <algorithm>

// Both teams are generated on the right half of the court, and the left team is then reflected.
//
// A rally's progress runs from 0 (pass) through the set to 1 (spike), and determines formations
// and crouching. The progress ranges of adjacent plays overlap, so near a boundary only the action
// of the player at the ball distinguishes the classes.

namespace osgar::data::synthetic {
namespace {

enum CourtPosition : uint8_t { kSetter, kMiddle, kHitter, kBackNear, kBackCenter, kBackFar };
using Formation = std::array<Vector3, kTeamSize>;

// Formations are indexed by CourtPosition. The attack is on the side of positive y.
// clang-format off
constexpr Formation kReceiving = {{{1.5, -1.0}, {2.6, 0.3}, {4.6, 2.9}, {5.6, -2.7}, {6.4, 0.0}, {6.0, 2.0}}};
constexpr Formation kAttacking = {{{1.2, -0.4}, {1.2, 1.0}, {1.0, 3.3}, {3.6, -2.0}, {5.2, 0.6}, {3.4, 2.7}}};
constexpr Formation kNeutral   = {{{1.3, -2.4}, {1.1, 0.0}, {1.3, 2.4}, {4.8, -2.8}, {6.4, 0.0}, {4.8, 2.8}}};
constexpr Formation kDefending = {{{2.0, -2.2}, {0.6, 2.2}, {0.6, 3.2}, {5.2, -2.6}, {7.0, 0.4}, {5.6, 3.4}}};
// clang-format on

constexpr Vector3 kToNet = {-1, 0};

Vector3 sample_offset(double stddev, PortableRandom& random) {
  return {random.sample_normal(stddev), random.sample_normal(stddev)};
}

Vector3 clamp_to_court(const Vector3& position) {
  return {std::clamp(position.x, 0.4, 8.0), std::clamp(position.y, -4.3, 4.3)};
}

/// Returns a team at `progress` between two formations. Only stationary players may crouch.
Team sample_team(const Formation& from, const Formation& to, double progress,
                 double crouch_probability, PortableRandom& random) {
  const Vector3 shift = sample_offset(0.4, random);
  Team team;
  for (int i = 0; i < kTeamSize; ++i) {
    PlayerState& player = team[i];
    const Vector3 displacement = to[i] - from[i];
    player.position = clamp_to_court(from[i] + displacement * progress + shift +
                                     sample_offset(0.4 + 0.1 * from[i].x, random));
    player.peak_time = random.sample_normal(0.2);
    player.velocity = sample_offset(0.3, random);
    if (random.sample_bernoulli(0.1 + 0.08 * displacement.norm())) {
      player.action = Action::kMoving;
      const Vector3 heading = (displacement + sample_offset(1, random)).normalized();
      player.velocity = heading * random.sample_uniform(1, 2.6);
    } else if (random.sample_bernoulli(crouch_probability)) {
      player.action = Action::kWaiting;
    }
  }
  return team;
}

void orient_team(Team& team, const Vector3& target, PortableRandom& random) {
  for (PlayerState& player : team) {
    player.facing = (target - player.position).normalized() + sample_offset(0.3, random);
  }
}

void reflect_team(Team& team, const Vector3& signs) {
  for (PlayerState& player : team) {
    for (Vector3* vector : {&player.position, &player.facing, &player.velocity}) {
      *vector = {vector->x * signs.x, vector->y * signs.y};
    }
  }
}

void set_action(PlayerState& player, Action action, const Vector3& facing, double peak_time,
                PortableRandom& random) {
  player.action = action;
  player.facing = facing + sample_offset(0.25, random);
  player.velocity = sample_offset(0.35, random);
  player.peak_time = peak_time;
}

/// The player who touches the ball. Some passes are overhead, and some sets use the forearms.
struct BallContact {
  double progress;
  CourtPosition position;
  Action action;
  Vector3 facing;
};

BallContact sample_ball_contact(Play play, PortableRandom& random) {
  if (play == Play::kPass) {
    return {0.1, static_cast<CourtPosition>(kHitter + random.sample_index(4)),
            random.sample_bernoulli(0.2) ? Action::kSetting : Action::kDigging, kToNet};
  }
  if (play == Play::kSet) {
    const CourtPosition position = random.sample_bernoulli(0.85) ? kSetter : kBackNear;
    const Action action = random.sample_bernoulli(0.15) ? Action::kDigging : Action::kSetting;
    return {0.5, position, action, {0, 1}};
  }
  return {0.9, random.sample_bernoulli(0.75) ? kHitter : kMiddle, Action::kSpiking, kToNet};
}

std::array<Team, 2> generate_rally(Play play, PortableRandom& random) {
  const BallContact contact = sample_ball_contact(play, random);
  const double progress = std::clamp(contact.progress + random.sample_normal(0.22), -0.1, 1.1);
  const double contact_time = random.sample_normal(0.08);
  Team offense = sample_team(kReceiving, kAttacking, progress, 0.3, random);
  Team defense = sample_team(kNeutral, kDefending, progress, 0.1 + 0.6 * progress, random);
  PlayerState& ball_player = offense[contact.position];
  const Vector3 ball_position = ball_player.position;
  orient_team(offense, ball_position, random);
  orient_team(defense, {-ball_position.x, ball_position.y}, random);

  // The middle player's decoy jump and the block follow a set by 0.3 s.
  const double attack_time = contact_time + (play == Play::kSet ? 0.3 : 0);
  if (play == Play::kSet && random.sample_bernoulli(0.4)) {
    set_action(offense[kMiddle], Action::kJumping, kToNet, attack_time, random);
  }
  const double block_probability = play == Play::kSpike ? 0.8 : 0.25;
  for (const CourtPosition blocker : {kMiddle, kHitter}) {
    if (play == Play::kPass || !random.sample_bernoulli(block_probability)) continue;
    const double block_time = attack_time + random.sample_normal(0.1);
    set_action(defense[blocker], Action::kBlocking, kToNet, block_time, random);
    defense[blocker].position =
        clamp_to_court({0.5, ball_position.y + (blocker == kMiddle ? -0.4 : 0.4)});
  }
  set_action(ball_player, contact.action, contact.facing, contact_time, random);
  if (play == Play::kPass && random.sample_bernoulli(0.1)) ball_player.action = Action::kFalling;
  return {defense, offense};
}

/// Returns the losing team, with at most one fallen player, and the winning team in a huddle.
std::array<Team, 2> generate_winpoint(PortableRandom& random) {
  Formation huddle_formation;
  huddle_formation.fill(Vector3{3.8, 0} + sample_offset(0.7, random));
  Team winners =
      sample_team(kAttacking, huddle_formation, random.sample_uniform(0, 0.7), 0, random);
  Team losers = sample_team(kDefending, kNeutral, random.sample_uniform(0, 1), 0.08, random);
  orient_team(winners, huddle_formation.front(), random);
  for (PlayerState& player : winners) {
    player.is_cheering = random.sample_bernoulli(0.4);
    if (player.is_cheering && random.sample_bernoulli(0.15)) player.action = Action::kJumping;
  }
  orient_team(losers, Vector3{5, 0} + sample_offset(2.5, random), random);
  if (random.sample_bernoulli(0.35)) {
    PlayerState& fallen_player = losers[kBackNear + random.sample_index(3)];
    set_action(fallen_player, Action::kFalling, kToNet, random.sample_uniform(-0.6, 0), random);
  }
  return {losers, winners};
}

}  // namespace

std::array<Team, 2> generate_scene(Play play, PortableRandom& random) {
  auto teams = play == Play::kWinpoint ? generate_winpoint(random) : generate_rally(play, random);
  const double y_sign = random.sample_bernoulli(0.5) ? 1 : -1;
  reflect_team(teams[0], {-1, y_sign});
  reflect_team(teams[1], {1, y_sign});
  return teams;
}

}  // namespace osgar::data::synthetic
