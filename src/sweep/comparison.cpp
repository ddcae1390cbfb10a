#include "sweep/comparison.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "base/hash.h"

namespace osgar::sweep {

size_t SweepRowResult::get_seed_count() const {
  std::set<int64_t> seeds;
  for (const SweepRunResult& run : runs) seeds.insert(run.seed);
  return seeds.size();
}

std::vector<std::vector<const StoredRun*>> SweepRowResult::group_finished_runs_by_seed() const {
  std::map<int64_t, std::vector<const StoredRun*>> runs_by_seed;
  for (const SweepRunResult& run : runs) {
    runs_by_seed[run.seed].push_back(run.result ? &*run.result : nullptr);
  }
  std::vector<std::vector<const StoredRun*>> seed_groups;
  for (auto& [seed, seed_runs] : runs_by_seed) {
    if (std::ranges::count(seed_runs, nullptr) == 0) seed_groups.push_back(std::move(seed_runs));
  }
  return seed_groups;
}

std::vector<metrics::SplitRuns> SweepRowResult::group_finished_runs_by_split() const {
  std::vector<metrics::SplitRuns> splits;
  for (const auto& seed_runs : group_finished_runs_by_seed()) {
    splits.resize(seed_runs.size());
    for (size_t i = 0; const StoredRun* run : seed_runs) splits[i++].push_back(run->get_view());
  }
  return splits;
}

std::vector<const StoredRun*> SweepRowResult::get_finished_runs() const {
  std::vector<const StoredRun*> finished_runs;
  for (const auto& seed_runs : group_finished_runs_by_seed()) {
    finished_runs.insert(finished_runs.end(), seed_runs.begin(), seed_runs.end());
  }
  return finished_runs;
}

std::vector<std::vector<std::string>> SweepRowResult::list_class_splits() const {
  std::set<std::vector<std::string>> distinct_splits;
  std::vector<std::vector<std::string>> splits;
  for (const SweepRunResult& run : runs) {
    if (distinct_splits.insert(run.unknown_classes).second) splits.push_back(run.unknown_classes);
  }
  return splits;
}

uint64_t SweepRowResult::compute_clip_hash() const {
  std::set<uint64_t> seed_hashes;
  for (const auto& seed_runs : group_finished_runs_by_seed()) {
    uint64_t hash = 0;
    for (const StoredRun* run : seed_runs) hash = hash_combine(hash, run->clip_hash);
    seed_hashes.insert(hash);
  }
  return seed_hashes.size() == 1 ? *seed_hashes.begin() : 0;
}

std::optional<metrics::MeanStddev> SweepRowResult::summarize_seeds(
    const metrics::Metric& metric) const {
  const auto compute_value = [&](const StoredRun* run) {
    return metric.compute_value(run->clips, run->known_class_count);
  };
  std::vector<double> means;
  for (const auto& seed_runs : group_finished_runs_by_seed()) {
    const std::optional<double> mean = metrics::compute_mean_over_runs(seed_runs, compute_value);
    if (mean) means.push_back(*mean);
  }
  return metrics::compute_mean_stddev(means);
}

std::optional<metrics::ConfidenceInterval> SweepRowResult::estimate_interval(
    const metrics::Metric& metric) const {
  if (compute_clip_hash() == 0) return std::nullopt;
  const auto estimate = metrics::estimate_mean(metric, group_finished_runs_by_split());
  return estimate ? estimate->interval : std::nullopt;
}

bool SweepRowResult::has_same_clips(const SweepRowResult& other_row) const {
  return compute_clip_hash() != 0 && compute_clip_hash() == other_row.compute_clip_hash();
}

double compute_openness(const StoredRun& run) {
  std::set<int> unknown_labels;
  for (const metrics::EvaluatedClip& clip : run.clips) {
    if (!clip.is_known) unknown_labels.insert(clip.label);
  }
  if (unknown_labels.empty()) return 0;
  const int64_t known_term = 2 * std::ssize(run.known_class_names);
  return 1 - std::sqrt(metrics::divide_counts(known_term, known_term + std::ssize(unknown_labels)));
}

std::optional<MetricDifference> compute_difference(const metrics::Metric& metric,
                                                   const SweepRowResult& row,
                                                   const SweepRowResult& reference_row) {
  const auto statistics_a = row.summarize_seeds(metric);
  const auto statistics_b = reference_row.summarize_seeds(metric);
  if (!statistics_a || !statistics_b || !row.has_same_clips(reference_row)) return std::nullopt;
  const auto estimate = metrics::estimate_difference(metric, row.group_finished_runs_by_split(),
                                                     reference_row.group_finished_runs_by_split());
  const auto interval = estimate ? estimate->interval : std::nullopt;
  return MetricDifference{statistics_a->mean - statistics_b->mean, interval,
                          metrics::is_conclusive(*statistics_a, *statistics_b, interval),
                          estimate ? estimate->p_value : std::nullopt};
}

}  // namespace osgar::sweep
