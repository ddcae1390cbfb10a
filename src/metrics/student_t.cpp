#include "metrics/student_t.h"

#include <cmath>
#include <numbers>

namespace osgar::metrics {
namespace {

/// Returns the regularized incomplete beta function I_x(a, b), by its hypergeometric series, which
/// converges quickly for x <= (a + 1) / (a + b + 2).
double compute_incomplete_beta(double x, double a, double b) {
  double sum = 1;
  double term = 1;
  for (int n = 0; term > 1e-17 * sum; ++n) {
    term *= x * (a + b + n) / (a + 1 + n);
    sum += term;
  }
  return sum * std::pow(x, a) * std::pow(1 - x, b) / (a * std::beta(a, b));
}

}  // namespace

double compute_t_p_value(double t, double degrees_of_freedom) {
  const double x = degrees_of_freedom / (degrees_of_freedom + t * t);
  const double a = degrees_of_freedom / 2;
  const double b = 0.5;
  return x <= (a + 1) / (a + b + 2) ? compute_incomplete_beta(x, a, b)
                                    : 1 - compute_incomplete_beta(1 - x, b, a);
}

double compute_t_critical_value(double significance_level, double degrees_of_freedom) {
  // Bisects atan(t), whose range is bounded.
  double low = 0;
  double high = std::numbers::pi / 2;
  for (int i = 0; i < 60; ++i) {
    const double middle = (low + high) / 2;
    const double p_value = compute_t_p_value(std::tan(middle), degrees_of_freedom);
    (p_value > significance_level ? low : high) = middle;
  }
  return std::tan(high);
}

}  // namespace osgar::metrics
