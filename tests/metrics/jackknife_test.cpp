#include "metrics/jackknife.h"

#include <fmt/format.h>

#include <array>
#include <cmath>
#include <random>

#include "support/files.h"

namespace osgar::testing {
namespace {

using namespace metrics;

/// Describes simulated comparisons of two methods of equal expected quality.
struct NullDesign {
  const char* name;
  int video_count;
  int unknown_video_count = 0;  // if positive, each video has only known or only unknown clips
  int seed_count = 1;
  int split_count = 1;
};

/// Generates runs whose clips are strongly correlated within a video, with unequal video sizes.
class NullSimulator {
 public:
  explicit NullSimulator(const NullDesign& design) : design_(design) {
    for (int v = 0; v < design.video_count; ++v) video_names_.push_back(fmt::to_string(v));
  }

  std::optional<MeanEstimate> simulate_difference(const Metric& metric) {
    runs_.clear();
    std::vector<int> video_sizes;
    for (int v = 0; v < design_.video_count; ++v) {
      video_sizes.push_back(6 + static_cast<int>(generator_() % 18));
    }
    const std::vector<double> shared_effects =
        perturb_effects(std::vector(video_sizes.size() * 2, 0.0), 0.5);
    std::array<std::vector<SplitRuns>, 2> sides;
    for (std::vector<SplitRuns>& splits : sides) {
      const std::vector<double> method_effects = perturb_effects(shared_effects, 0.5);
      for (int split = 0; split < design_.split_count; ++split) {
        SplitRuns& runs = splits.emplace_back();
        for (int seed = 0; seed < design_.seed_count; ++seed) {
          runs_.push_back(sample_run(video_sizes, perturb_effects(method_effects, 0.2), split));
          runs.push_back({runs_.back(), video_names_, 2});
        }
      }
    }
    return estimate_difference(metric, sides[0], sides[1]);
  }

 private:
  /// Unlike std::normal_distribution, this gives the same values in every standard library.
  double sample_normal() {
    double sum = 0;
    for (int i = 0; i < 3; ++i) sum += static_cast<double>(generator_()) / 0x1p31 - 1;
    return sum;
  }

  std::vector<double> perturb_effects(std::vector<double> effects, double stddev) {
    for (double& effect : effects) effect += stddev * sample_normal();
    return effects;
  }

  /// `effects` has one value per video for its known clips, and one for its unknown clips.
  std::vector<EvaluatedClip> sample_run(std::span<const int> video_sizes,
                                        std::span<const double> effects, int split) {
    const double seed_effect = design_.seed_count > 1 ? 0.4 * sample_normal() : 0;
    std::vector<EvaluatedClip> clips;
    for (int v = 0; v < design_.video_count; ++v) {
      for (int i = 0; i < video_sizes[v]; ++i) {
        const bool is_known = design_.unknown_video_count > 0 ? v >= design_.unknown_video_count
                                                              : (i + split) % 3 != 0;
        const double score = effects[2 * v + (is_known ? 0 : 1)] + 0.6 * sample_normal() +
                             (is_known ? -seed_effect : 1);
        const bool is_correct = score + 0.5 * sample_normal() < 0.7;
        clips.push_back({.video_index = v,
                         .label = is_known ? i % 2 : 2,
                         .is_known = is_known,
                         .predicted_class = is_correct ? i % 2 : 1 - i % 2,
                         .confidence = 0.9 + 0.03 * sample_normal(),
                         .score = score,
                         .is_rejected = score > 0.7});
      }
    }
    return clips;
  }

  NullDesign design_;
  std::mt19937 generator_{0};  // NOLINT(bugprone-random-generator-seed)
  std::vector<std::string> video_names_;
  std::vector<std::vector<EvaluatedClip>> runs_;
};

constexpr NullDesign kNullDesigns[] = {
    {.name = "8 videos", .video_count = 8},
    {.name = "30 videos", .video_count = 30},
    {.name = "12 videos, 4 of them unknown", .video_count = 12, .unknown_video_count = 4},
    {.name = "12 videos, 3 seeds", .video_count = 12, .seed_count = 3},
    {.name = "8 videos, 3 splits", .video_count = 8, .split_count = 3},
    {.name = "8 videos, 2 seeds, 3 splits", .video_count = 8, .seed_count = 2, .split_count = 3}};

TEST(Jackknife, FalsePositiveRateIsNearSignificanceLevel) {
  constexpr int kComparisonCount = 200;
  for (const NullDesign& design : kNullDesigns) {
    NullSimulator simulator(design);
    int significant_count = 0;
    for (int i = 0; i < kComparisonCount; ++i) {
      const auto difference = simulator.simulate_difference(get_metric("auroc"));
      if (!difference) FAIL() << design.name;
      const auto& [value, interval, p_value] = *difference;
      if (!interval || !p_value) FAIL() << design.name;
      EXPECT_EQ(*p_value < 0.05, interval->low > 0 || interval->high < 0);
      significant_count += *p_value < 0.05 ? 1 : 0;
    }
    EXPECT_GE(significant_count, 0.02 * kComparisonCount) << design.name;
    EXPECT_LE(significant_count, 0.09 * kComparisonCount) << design.name;
  }
}

const std::vector<std::string> kVideoNames = {"a", "b", "c", "d"};

/// Returns known clips, of which correct_counts[v] of video v's 10 are classified correctly.
std::vector<EvaluatedClip> make_known_clips(const std::vector<int>& correct_counts) {
  std::vector<EvaluatedClip> clips;
  for (int i = 0; i < 10 * std::ssize(correct_counts); ++i) {
    clips.push_back(
        {.video_index = i / 10, .predicted_class = i % 10 < correct_counts[i / 10] ? 0 : 1});
  }
  return clips;
}

/// Returns the interval of the mean accuracy, with each of `runs` as a split.
std::optional<ConfidenceInterval> estimate_accuracy_interval(const std::vector<RunClips>& runs) {
  std::vector<SplitRuns> splits;
  for (const RunClips& run : runs) splits.push_back({run});
  const auto estimate = estimate_mean(get_metric("accuracy"), splits);
  return estimate ? estimate->interval : std::nullopt;
}

TEST(Jackknife, SplitsShareVideosByName) {
  const auto clips = make_known_clips({4, 5, 5, 6});
  const auto reversed_clips = make_known_clips({6, 5, 5, 4});
  const std::vector<std::string> reversed_names(kVideoNames.rbegin(), kVideoNames.rend());
  const auto interval =
      estimate_accuracy_interval({{clips, kVideoNames, 2}, {reversed_clips, reversed_names, 2}});
  if (!interval) FAIL();
  // A repeated split adds no information, so this is the t interval of the four videos.
  const double margin = 3.182446305284 * std::sqrt(0.02 / 3 / 4);
  EXPECT_NEAR(interval->low, 0.5 - margin, 1e-9);
  EXPECT_NEAR(interval->high, 0.5 + margin, 1e-9);
}

TEST(Jackknife, IntervalOfMeanStaysWithinUnitRange) {
  const auto clips = make_known_clips({0, 10, 10});
  const auto interval = estimate_accuracy_interval({{clips, kVideoNames, 2}});
  if (!interval) FAIL();
  EXPECT_EQ(interval->low, 0);
  EXPECT_EQ(interval->high, 1);
}

TEST(Jackknife, IntervalRequiresTwoVideosPerSplitAndThreeOverall) {
  const std::array clips = {make_known_clips({4}), make_known_clips({4, 5}),
                            make_known_clips({4, 5, 6})};
  const auto get_run = [&](int video_count) {
    return RunClips{clips[video_count - 1], kVideoNames, 2};
  };
  EXPECT_FALSE(estimate_accuracy_interval({get_run(2)}));
  EXPECT_FALSE(estimate_accuracy_interval({get_run(1), get_run(3)}));
  EXPECT_TRUE(estimate_accuracy_interval({get_run(2), get_run(3)}));
}

TEST(Jackknife, DifferenceRequiresSameClipsAndRequiredClasses) {
  const Metric& accuracy = get_metric("accuracy");
  const auto clips = make_known_clips({4, 5, 6});
  const auto other_clips = make_known_clips({4, 5, 6, 7});
  const std::vector<SplitRuns> splits = {SplitRuns{RunClips{clips, kVideoNames, 2}}};
  const std::vector<SplitRuns> other_splits = {SplitRuns{RunClips{other_clips, kVideoNames, 2}}};
  EXPECT_FALSE(estimate_difference(get_metric("auroc"), splits, splits));
  EXPECT_THROW(estimate_difference(accuracy, splits, other_splits), std::invalid_argument);
  EXPECT_THROW(estimate_difference(accuracy, splits, {}), std::invalid_argument);
}

}  // namespace
}  // namespace osgar::testing
