#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>

namespace osgar::ops::cpu {

/// Returns e^x for x <= 0, with a relative error of about 2e-7. Unlike std::exp, it vectorizes.
inline float compute_exp_nonpositive(float x) {
  // e^x = 2^k e^r, with integer k and |r| <= ln(2) / 2. Adding 1.5 * 2^23 rounds to an integer, and
  // ln(2) is split into two terms so that k times the first is exact.
  constexpr float kRoundingBias = 12582912.0F;
  x = std::max(x, -87.0F);
  const float shifted = x * 1.44269504F + kRoundingBias;  // NOLINT(modernize-use-std-numbers)
  const float k = shifted - kRoundingBias;
  const float r = x - k * 0.693359375F + k * 2.12194440e-4F;  // NOLINT(modernize-use-std-numbers)
  const float series =
      1 + r * (1 + r * (1.0F / 2 +
                        r * (1.0F / 6 + r * (1.0F / 24 + r * (1.0F / 120 + r * (1.0F / 720))))));
  return series * std::bit_cast<float>((std::bit_cast<uint32_t>(shifted) + 127) << 23);
}

}  // namespace osgar::ops::cpu
