#pragma once

namespace osgar::metrics {

/// Returns P(|T| >= |t|) for Student's t distribution. `degrees_of_freedom` may be fractional.
double compute_t_p_value(double t, double degrees_of_freedom);

/// Returns the positive t whose compute_t_p_value() is `significance_level`.
double compute_t_critical_value(double significance_level, double degrees_of_freedom);

}  // namespace osgar::metrics
