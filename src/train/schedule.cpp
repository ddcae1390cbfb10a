#include "train/schedule.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace osgar::train {

double LearningRateSchedule::get_learning_rate(int64_t step, int64_t steps_per_epoch,
                                               int64_t epoch_count) const {
  const auto step_count = static_cast<double>(steps_per_epoch * epoch_count);
  double base_learning_rate = learning_rate;
  if (warmup_fraction > 0)
    base_learning_rate *=
        std::min(1.0, static_cast<double>(step + 1) / (warmup_fraction * step_count));
  const double angle = std::numbers::pi * static_cast<double>(step) / step_count;
  if (type == ScheduleType::kCosine) return base_learning_rate * (1 + std::cos(angle)) / 2;
  const int64_t epoch = step / steps_per_epoch;
  const double completed_fraction = static_cast<double>(epoch) / static_cast<double>(epoch_count);
  const auto drop_count = std::ranges::count_if(
      drop_fractions, [&](double fraction) { return completed_fraction >= fraction; });
  return base_learning_rate * std::pow(drop_factor, drop_count);
}

LearningRateSchedule read_schedule(ConfigSection& section) {
  LearningRateSchedule schedule;
  section.read("learning_rate", schedule.learning_rate,
               {.minimum = 0, .maximum = 1e30, .excludes_minimum = true});
  section.read_enum("schedule", schedule.type, {"step", "cosine"});
  section.read("drop_at", schedule.drop_fractions, make_closed_range(0, 1));
  section.read("drop_factor", schedule.drop_factor, make_closed_range(0, 1));
  section.read("warmup", schedule.warmup_fraction, make_closed_range(0, 1));
  return schedule;
}

}  // namespace osgar::train
