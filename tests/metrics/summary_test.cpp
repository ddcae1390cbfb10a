#include "metrics/summary.h"

#include <cmath>
#include <nlohmann/json.hpp>

#include "base/file_io.h"
#include "support/files.h"

namespace osgar::testing {
namespace {

using namespace metrics;
using nlohmann::json;
using EvaluatedClips = std::vector<EvaluatedClip>;

constexpr int kKnownClassCount = 4;  // as in fixtures/metrics.py
constexpr int kClassCount = 6;
constexpr double kTolerance = 1e-12;
constexpr ConfidenceInterval kNoInterval = {-9, -9};

json load_fixture() { return json::parse(read_file(get_fixture_path("metrics/expected.json"))); }

EvaluatedClips parse_clips(const json& run_json) {
  EvaluatedClips clips;
  for (size_t i = 0; i < run_json["label"].size(); ++i) {
    clips.push_back({.video_index = 100 + 3 * run_json["video"][i].get<int>(),  // sparse indices
                     .label = run_json["label"][i],
                     .is_known = run_json["label"][i] < kKnownClassCount,
                     .predicted_class = run_json["predicted"][i],
                     .confidence = run_json["confidence"][i],
                     .score = run_json["score"][i],
                     .is_rejected = run_json["rejected"][i]});
  }
  return clips;
}

EvaluatedClips load_example_clips() { return parse_clips(load_fixture()["cases"][1]["run"]); }

MetricSummary summarize_clips(ClipSpan clips) {
  return summarize_metrics(clips, kKnownClassCount, kClassCount);
}

/// Returns the names of the metrics whose estimate has a value in `field`.
std::vector<std::string_view> list_defined_metrics(auto MetricEstimate::* field, ClipSpan clips) {
  std::vector<std::string_view> metric_names;
  for (const MetricEstimate& estimate : summarize_clips(clips).estimates) {
    if (estimate.*field) metric_names.push_back(estimate.metric->name);
  }
  return metric_names;
}

TEST(Metrics, MatchManuallyComputedValues) {
  EvaluatedClips clips;
  for (const double score : {0.1, 0.2, 0.4, 0.5}) clips.push_back({.score = score});
  for (const double score : {0.2, 0.7}) clips.push_back({.predicted_class = 1, .score = score});
  for (const double score : {0.2, 0.5, 0.8, 0.9}) {
    clips.push_back({.label = 2, .is_known = false, .score = score});
  }
  const auto compute_value = [&](auto name) {
    return get_metric(name).compute_value(clips, 2).value_or(-1);
  };
  EXPECT_NEAR(compute_value("auroc"), 18.5 / 24, kTolerance);
  EXPECT_NEAR(compute_value("aupr"), (1 + 1 + 3.0 / 5 + 4.0 / 9) / 4, kTolerance);
  EXPECT_NEAR(compute_value("fpr95"), 0.5, kTolerance);
  EXPECT_NEAR(compute_value("fpr95_unknown_positive"), 5.0 / 6, kTolerance);
  EXPECT_NEAR(compute_value("oscr"), 13.0 / 24, kTolerance);
}

TEST(Metrics, Fpr95StopsAtExactly95Percent) {
  EvaluatedClips clips = {{.label = 2, .is_known = false, .score = 19.5}};
  for (int i = 1; i <= 20; ++i) clips.push_back({.score = 1.0 * i});
  EXPECT_EQ(get_metric("fpr95").compute_value(clips, 2), 0.0);
}

TEST(Metrics, MatchScikitLearnWithAndWithoutTies) {
  const json cases = load_fixture()["cases"];
  for (const json& test_case : cases) {
    const EvaluatedClips clips = parse_clips(test_case["run"]);
    const RankedClips ranked_clips(clips, kKnownClassCount);
    const auto resampled_counts =
        ranked_clips.compute_counts(sample_video_weights(ranked_clips.get_video_count(), 0));
    const MetricSummary summary = summarize_clips(clips);
    ASSERT_EQ(summary.estimates.size(), test_case["metrics"].size());
    for (const MetricEstimate& estimate : summary.estimates) {
      const std::string name(estimate.metric->name);
      EXPECT_NEAR(estimate.value.value_or(-1), test_case["metrics"][name], kTolerance) << name;
      const double resampled_value = estimate.metric->compute_from_counts(resampled_counts);
      EXPECT_NEAR(resampled_value, test_case["first_resample"][name], kTolerance) << name;
    }
  }
}

TEST(Metrics, PerClassValuesMatchScikitLearn) {
  const json test_case = load_fixture()["cases"][2];
  const json& expected = test_case["classes"];
  const auto summary =
      summarize_metrics(parse_clips(test_case["run"]), kKnownClassCount, kClassCount + 1);
  for (int c = 0; c < kClassCount; ++c) {
    const ClassMetrics& actual = summary.class_metrics[c];
    EXPECT_EQ(json(actual.confusion_row), expected["confusion"][c]);
    EXPECT_EQ(actual.rejection_rate, divide_counts(actual.confusion_row.back(), actual.clip_count));
    EXPECT_NEAR(actual.accuracy.value_or(-1),
                c < kKnownClassCount ? expected["accuracy"][c] : json(-1), kTolerance);
    EXPECT_NEAR(actual.auroc.value_or(-1),
                c < kKnownClassCount ? json(-1) : expected["auroc"][c - kKnownClassCount],
                kTolerance);
  }
  EXPECT_EQ(summary.class_metrics.back().clip_count, 0);
  EXPECT_FALSE(summary.class_metrics.back().rejection_rate);
}

TEST(Metrics, AreUndefinedWithoutRequiredClasses) {
  EvaluatedClips known_clips = load_example_clips();
  EvaluatedClips unknown_clips = known_clips;
  std::erase_if(known_clips, [](const EvaluatedClip& clip) { return !clip.is_known; });
  std::erase_if(unknown_clips, [](const EvaluatedClip& clip) { return clip.is_known; });
  EXPECT_THAT(list_defined_metrics(&MetricEstimate::value, known_clips),
              ElementsAre("accuracy", "ece", "known_accepted"));
  EXPECT_THAT(list_defined_metrics(&MetricEstimate::value, unknown_clips),
              ElementsAre("unknown_rejected"));
  EXPECT_THAT(list_defined_metrics(&MetricEstimate::value, {}), ElementsAre());
  EXPECT_FALSE(summarize_clips(unknown_clips).class_metrics[kKnownClassCount].auroc);
}

TEST(Metrics, RejectNaN) {
  EXPECT_THROW(summarize_clips(EvaluatedClips{{.score = std::nan("")}}), std::invalid_argument);
}

TEST(Intervals, RequireThreeKnownAndThreeUnknownVideos) {
  EvaluatedClips clips = load_example_clips();
  const auto distribute_unknown_clips = [&](int video_count) {
    for (int i = 0; EvaluatedClip& clip : clips) {
      if (!clip.is_known) clip.video_index = i++ % video_count;
    }
    return list_defined_metrics(&MetricEstimate::interval, clips);
  };
  EXPECT_THAT(distribute_unknown_clips(2), ElementsAre("accuracy", "ece", "known_accepted"));
  EXPECT_EQ(distribute_unknown_clips(3).size(), get_all_metrics().size());
}

TEST(Intervals, MatchReferenceBootstrap) {
  const json expected = load_fixture()["bootstrap"];
  const auto oscr_index = &get_metric("oscr") - get_all_metrics().data();
  const MetricEstimate estimate =
      summarize_clips(parse_clips(expected["run"])).estimates[oscr_index];
  EXPECT_NEAR(estimate.interval.value_or(kNoInterval).low, expected["interval"][0], kTolerance);
  EXPECT_NEAR(estimate.interval.value_or(kNoInterval).high, expected["interval"][1], kTolerance);
}

}  // namespace
}  // namespace osgar::testing
