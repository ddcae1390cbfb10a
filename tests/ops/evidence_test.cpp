#include "ops/evidence.h"

#include "support/tensors.h"

namespace osgar::testing {
namespace {

TEST(FuseEvidence, MatchesReferenceAcrossScaleAndClassCounts) {
  for (const auto& [scale_count, class_count] :
       {std::pair(2, 1), {2, 6}, {3, 32}, {4, 5}, {5, 5}, {3, 33}}) {
    SCOPED_TRACE(fmt::format("{} scales, {} classes", scale_count, class_count));
    const Op op = [](const auto& x) {
      return at::stack(ops::fuse_evidence(
          x[0].unbind(), {{x[1][0], x[2][0]}, {x[1][1], x[2][1]}, {x[1][2], x[2][2]}, x[3]}));
    };
    expect_matches_reference(op, {2 * at::randn({scale_count, 5, class_count}),
                                  at::randn({3, class_count, class_count}) / class_count,
                                  at::randn({3, class_count}), at::full({}, 0.7F)});
  }
}

}  // namespace
}  // namespace osgar::testing
