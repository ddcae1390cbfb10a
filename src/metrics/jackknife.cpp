#include "metrics/jackknife.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <stdexcept>
#include <valarray>

#include "base/parallel.h"
#include "metrics/student_t.h"

namespace osgar::metrics {
namespace {

/// A cluster is the unit that the jackknife omits: one video, or several if there are more videos
/// than this. The limit keeps the time linear in the clip count.
constexpr size_t kMaxClusterCount = 200;
constexpr double kSignificanceLevel = 0.05;
constexpr double kRoundingTolerance = 1e-12;

using ClusterIndices = std::map<std::string_view, int>;  // by video name
using ClusterValues = std::valarray<double>;             // indexed by cluster

/// One term of the estimate: `weight` times the mean over `runs`.
struct WeightedSplit {
  const SplitRuns* runs;
  double weight;
};

/// Holds the number of known and unknown clips in each cluster.
struct ClusterSizes {
  ClusterValues known;
  ClusterValues unknown;

  /// Returns the number of clusters that have the rarer of the metric's required classes.
  [[nodiscard]] int64_t count_supporting_clusters(const Metric& metric) const {
    const auto is_positive = [](double size) { return size > 0; };
    return metric.get_support(std::ranges::count_if(known, is_positive),
                              std::ranges::count_if(unknown, is_positive));
  }
};

/// A run's metric, and its change when each cluster is omitted, scaled by sqrt(1 - leverage).
struct JackknifeResult {
  double value = 0;
  ClusterValues deviations = {};
};

/// Accumulates a weighted sum of run means, and the components of its variance.
struct VarianceComponents {
  double value = 0;
  ClusterValues deviations = {};
  double seed_variance = 0;
  double interaction_variance = 0;  // seed x video; the video and seed variances both include it
  double seed_variance_uncertainty = 0;  // the denominator of the Welch-Satterthwaite equation

  void add_runs(std::span<const JackknifeResult> results, double weight) {
    const auto run_count = static_cast<double>(results.size());
    JackknifeResult mean{.deviations = ClusterValues(deviations.size())};
    for (const JackknifeResult& result : results) {
      mean.value += result.value / run_count;
      mean.deviations += result.deviations / run_count;
    }
    value += weight * mean.value;
    deviations += weight * mean.deviations;
    if (results.size() == 1) return;
    const double scale = weight * weight / (run_count * (run_count - 1));
    double variance = 0;
    for (const JackknifeResult& result : results) {
      variance += scale * std::pow(result.value - mean.value, 2);
      interaction_variance += scale * std::pow(result.deviations - mean.deviations, 2.0).sum();
    }
    seed_variance += variance;
    seed_variance_uncertainty += variance * variance / (run_count - 1);
  }

  [[nodiscard]] MeanEstimate run_t_test(double video_degrees_of_freedom) const {
    const double video_variance = (deviations * deviations).sum();
    const double seed_fraction =
        seed_variance > interaction_variance ? 1 - interaction_variance / seed_variance : 0;
    const double variance = video_variance + seed_fraction * seed_variance;
    if (std::sqrt(variance) < kRoundingTolerance) {
      return {value, ConfidenceInterval{value, value}, value == 0 ? 1 : 0};
    }
    const double degrees_of_freedom = variance * variance /
                                      (video_variance * video_variance / video_degrees_of_freedom +
                                       seed_fraction * seed_fraction * seed_variance_uncertainty);
    const double standard_error = std::sqrt(variance);
    const double margin =
        standard_error * compute_t_critical_value(kSignificanceLevel, degrees_of_freedom);
    return {value, ConfidenceInterval{value - margin, value + margin},
            compute_t_p_value(value / standard_error, degrees_of_freedom)};
  }
};

ClusterIndices assign_clusters(std::span<const WeightedSplit> splits) {
  ClusterIndices indices;
  for (const WeightedSplit& split : splits) {
    if (split.runs->empty()) throw std::invalid_argument("a split has no runs");
    for (const RunClips& run : *split.runs) {
      for (const EvaluatedClip& clip : run.clips) indices[run.video_names[clip.video_index]];
    }
  }
  for (size_t i = 0; auto& [name, index] : indices)
    index = static_cast<int>(i++ % kMaxClusterCount);
  return indices;
}

/// Returns the clips of `run`, with the cluster index as video_index.
std::vector<EvaluatedClip> index_by_cluster(const RunClips& run, const ClusterIndices& indices) {
  std::vector<EvaluatedClip> clips(run.clips.begin(), run.clips.end());
  for (EvaluatedClip& clip : clips)
    clip.video_index = indices.at(run.video_names[clip.video_index]);
  return clips;
}

ClusterSizes count_cluster_clips(ClipSpan clips, size_t cluster_count) {
  ClusterSizes sizes{ClusterValues(cluster_count), ClusterValues(cluster_count)};
  for (const EvaluatedClip& clip : clips) {
    ++(clip.is_known ? sizes.known : sizes.unknown)[clip.video_index];
  }
  return sizes;
}

/// Returns each cluster's fraction of the metric's required clips, which is 0 if it has none. A
/// cluster with known and unknown clips gets the self-weighted mean of its two fractions.
ClusterValues compute_leverages(const Metric& metric, const ClusterSizes& sizes) {
  using enum RequiredClasses;
  if (metric.required_classes == kKnown) return sizes.known / sizes.known.sum();
  if (metric.required_classes == kUnknown) return sizes.unknown / sizes.unknown.sum();
  const ClusterValues known_fractions = sizes.known / sizes.known.sum();
  const ClusterValues unknown_fractions = sizes.unknown / sizes.unknown.sum();
  ClusterValues fraction_sums = known_fractions + unknown_fractions;
  std::ranges::replace(fraction_sums, 0.0, 1.0);
  return (known_fractions * known_fractions + unknown_fractions * unknown_fractions) /
         fraction_sums;
}

/// Requires `metric` to be defined on `clips`, which are indexed by cluster.
JackknifeResult run_jackknife(const Metric& metric, ClipSpan clips, int known_class_count,
                              const ClusterSizes& sizes) {
  const RankedClips ranked_clips(clips, known_class_count);
  JackknifeResult result{metric.compute_from_counts(ranked_clips.compute_counts()),
                         ClusterValues(sizes.known.size())};
  if (sizes.count_supporting_clusters(metric) < 2) return result;
  const ClusterValues leverages = compute_leverages(metric, sizes);
  // RankedClips has weights only for the clusters that have clips.
  std::vector<int> weights(ranked_clips.get_video_count(), 1);
  for (size_t cluster = 0, rank = 0; cluster < leverages.size(); ++cluster) {
    if (sizes.known[cluster] + sizes.unknown[cluster] == 0) continue;
    weights[rank] = 0;
    const double value = metric.compute_from_counts(ranked_clips.compute_counts(weights));
    weights[rank++] = 1;
    result.deviations[cluster] = std::sqrt(1 - leverages[cluster]) * (value - result.value);
  }
  return result;
}

/// Estimates the sum of `splits`, of which those with equal index modulo `split_count` are paired.
std::optional<MeanEstimate> estimate_weighted_sum(const Metric& metric,
                                                  std::span<const WeightedSplit> splits,
                                                  size_t split_count) {
  if (splits.empty()) throw std::invalid_argument("there are no splits");
  const ClusterIndices indices = assign_clusters(splits);
  const size_t cluster_count = std::min(indices.size(), kMaxClusterCount);
  VarianceComponents components{.deviations = ClusterValues(cluster_count)};
  ClusterSizes total_sizes = count_cluster_clips({}, cluster_count);
  bool has_variance = true;
  for (size_t i = 0; i < splits.size(); ++i) {
    const ClusterSizes sizes = count_cluster_clips(
        index_by_cluster(splits[i % split_count].runs->front(), indices), cluster_count);
    if (sizes.count_supporting_clusters(metric) == 0) return std::nullopt;
    has_variance &= sizes.count_supporting_clusters(metric) >= 2;
    total_sizes.known += sizes.known;
    total_sizes.unknown += sizes.unknown;

    const SplitRuns& runs = *splits[i].runs;
    std::vector<JackknifeResult> results(runs.size());
    parallel_for_each(runs.size(), [&](size_t r) {
      const std::vector<EvaluatedClip> clips = index_by_cluster(runs[r], indices);
      const ClusterSizes run_sizes = count_cluster_clips(clips, cluster_count);
      if (!std::ranges::equal(run_sizes.known, sizes.known) ||
          !std::ranges::equal(run_sizes.unknown, sizes.unknown)) {
        throw std::invalid_argument("the runs of a split differ in a video's clip counts");
      }
      results[r] = run_jackknife(metric, clips, runs[r].known_class_count, sizes);
    });
    components.add_runs(results, splits[i].weight);
  }
  if (std::abs(components.value) < kRoundingTolerance) components.value = 0;
  if (!has_variance || total_sizes.count_supporting_clusters(metric) < kMinVideoCount) {
    return MeanEstimate{components.value};
  }
  const auto used_cluster_count = std::ranges::count_if(
      compute_leverages(metric, total_sizes), [](double leverage) { return leverage > 0; });
  return components.run_t_test(static_cast<double>(used_cluster_count - 1));
}

/// Limits the interval to [`minimum`, 1], since every metric is a fraction.
std::optional<MeanEstimate> clamp_interval(std::optional<MeanEstimate> estimate, double minimum) {
  if (estimate && estimate->interval) {
    auto& [low, high] = *estimate->interval;
    low = std::max(low, minimum);
    high = std::min(high, 1.0);
  }
  return estimate;
}

void append_splits(std::span<const SplitRuns> splits, double total_weight,
                   std::vector<WeightedSplit>& weighted_splits) {
  for (const SplitRuns& runs : splits) {
    weighted_splits.push_back({&runs, total_weight / static_cast<double>(splits.size())});
  }
}

}  // namespace

std::optional<MeanEstimate> estimate_mean(const Metric& metric, std::span<const SplitRuns> splits) {
  std::vector<WeightedSplit> weighted_splits;
  append_splits(splits, 1, weighted_splits);
  return clamp_interval(estimate_weighted_sum(metric, weighted_splits, splits.size()), 0);
}

std::optional<MeanEstimate> estimate_difference(const Metric& metric,
                                                std::span<const SplitRuns> splits_a,
                                                std::span<const SplitRuns> splits_b) {
  if (splits_a.size() != splits_b.size()) {
    throw std::invalid_argument("splits_a and splits_b differ in size");
  }
  std::vector<WeightedSplit> weighted_splits;
  append_splits(splits_a, 1, weighted_splits);
  append_splits(splits_b, -1, weighted_splits);
  return clamp_interval(estimate_weighted_sum(metric, weighted_splits, splits_a.size()), -1);
}

}  // namespace osgar::metrics
