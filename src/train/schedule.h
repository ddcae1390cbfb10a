#pragma once

#include "osgar/config/section.h"

namespace osgar::train {

enum class ScheduleType : uint8_t { kStep, kCosine };

/// The learning rate as a function of the step. Fractions are relative to the run length.
struct LearningRateSchedule {
  double learning_rate = 1e-3;
  ScheduleType type = ScheduleType::kStep;
  std::vector<double> drop_fractions = {0.4};  // kStep drops at the first epoch at or after each
  double drop_factor = 0.1;
  double warmup_fraction = 0;  // the duration of the linear warmup

  [[nodiscard]] double get_learning_rate(int64_t step, int64_t steps_per_epoch,
                                         int64_t epoch_count) const;
};

LearningRateSchedule read_schedule(ConfigSection& section);

}  // namespace osgar::train
