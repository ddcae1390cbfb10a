#include "compare/pairing.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <iterator>

#include "base/strings.h"
#include "compare/ground_truth.h"
#include "osgar/base/error.h"

namespace osgar::compare {
namespace {

using sweep::ClipScore;

bool has_equal_field(const ComparedRun& a, const ComparedRun& b, auto ClipScore::* field) {
  return std::ranges::equal(a.rows, b.rows, {}, field, field);
}

bool has_same_clips(const ComparedRun& a, const ComparedRun& b) {
  return has_equal_field(a, b, &ClipScore::clip_id);
}

bool has_same_split(const ComparedRun& a, const ComparedRun& b) {
  return has_equal_field(a, b, &ClipScore::is_known) && has_same_clips(a, b);
}

/// Returns the clips that `run` has and `other_run` lacks.
std::vector<ClipScore> subtract_clips(const ComparedRun& run, const ComparedRun& other_run) {
  std::vector<ClipScore> rows;
  std::ranges::set_difference(run.rows, other_run.rows, std::back_inserter(rows), {},
                              &ClipScore::clip_id, &ClipScore::clip_id);
  return rows;
}

/// Returns the number of `rows` and their first clip IDs, as in `7 ("a", "b", "c", ...)`.
std::string format_clip_list(std::span<const ClipScore> rows) {
  constexpr size_t kMaxListedCount = 3;
  if (rows.empty()) return "0";
  std::vector<std::string> names;
  for (const ClipScore& row : rows.first(std::min(rows.size(), kMaxListedCount))) {
    names.push_back(quote_text(row.clip_id));
  }
  if (rows.size() > kMaxListedCount) names.emplace_back("...");
  return fmt::format("{} ({})", rows.size(), fmt::join(names, ", "));
}

/// Throws UserError with the difference between `run` and the most similar of `candidates`.
[[noreturn]] void throw_unpaired_run(const ComparedRun& run,
                                     std::span<const ComparedRun* const> candidates) {
  const ComparedRun& other_run = **std::ranges::min_element(candidates, {}, [&](const auto* other) {
    return subtract_clips(run, *other).size() + subtract_clips(*other, run).size();
  });
  if (!has_same_clips(run, other_run)) {
    throw_user_error(
        "{} and {} have different clips. Only in the first: {}. Only in the second: {}. Evaluate "
        "both sides on the same clips.",
        run.path.string(), other_run.path.string(),
        format_clip_list(subtract_clips(run, other_run)),
        format_clip_list(subtract_clips(other_run, run)));
  }
  std::vector<ClipScore> differing_rows;
  std::set<std::string> labels;
  for (size_t i = 0; i < run.rows.size(); ++i) {
    if (run.rows[i].is_known == other_run.rows[i].is_known) continue;
    differing_rows.push_back(run.rows[i]);
    const std::string& label = (run.has_column("label") ? run : other_run).rows[i].label;
    if (!label.empty() && labels.size() < 10) labels.insert(quote_text(label));
  }
  throw_user_error(
      "{} has no run with the same class split on the other side. Clips that are unknown in only "
      "one of it and {}: {}{}{}. Pass the same class splits on both sides.",
      run.path.string(), other_run.path.string(), format_clip_list(differing_rows),
      labels.empty() ? "" : ", with labels ", fmt::join(labels, ", "));
}

/// Sets is_known in `run` from those of `sources` that have its clips.
void fill_known_column(ComparedRun& run, std::span<const ComparedRun* const> sources) {
  if (sources.empty()) {
    throw_file_error(run.path,
                     "has no column known, nor has any other run. Add it, with 1 for a "
                     "clip of a known class and 0 for an unknown one.");
  }
  const ComparedRun* source = nullptr;
  for (const ComparedRun* candidate : sources) {
    if (!has_same_clips(run, *candidate)) continue;
    if (source && !has_same_split(*source, *candidate)) {
      throw_file_error(
          run.path,
          "has no column known, so its class split could be that of {} or of {}. Add the column.",
          source->path.string(), candidate->path.string());
    }
    source = candidate;
  }
  if (!source) throw_unpaired_run(run, sources);
  for (size_t i = 0; i < run.rows.size(); ++i) run.rows[i].is_known = source->rows[i].is_known;
}

void fill_known_columns(std::span<ComparedRun* const> runs) {
  std::vector<const ComparedRun*> sources;
  std::ranges::copy_if(runs, std::back_inserter(sources),
                       [](const ComparedRun* run) { return run->has_column("known"); });
  for (ComparedRun* run : runs) {
    if (!run->has_column("known")) fill_known_column(*run, sources);
  }
}

void check_counterparts(std::span<const ComparedRun> runs,
                        std::span<const ComparedRun> other_runs) {
  std::vector<const ComparedRun*> candidates;
  for (const ComparedRun& other_run : other_runs) candidates.push_back(&other_run);
  for (const ComparedRun& run : runs) {
    const auto is_counterpart = [&](const ComparedRun& other) {
      return has_same_split(run, other);
    };
    if (std::ranges::none_of(other_runs, is_counterpart)) throw_unpaired_run(run, candidates);
  }
}

std::vector<ComparedRun*> list_runs(std::span<ComparedRun> runs,
                                    std::span<ComparedRun> other_runs) {
  std::vector<ComparedRun*> pointers;
  for (ComparedRun& run : runs) pointers.push_back(&run);
  for (ComparedRun& run : other_runs) pointers.push_back(&run);
  return pointers;
}

}  // namespace

std::vector<PairedSplit> pair_runs(std::vector<ComparedRun> runs,
                                   std::vector<ComparedRun> baseline_runs) {
  fill_known_columns(list_runs(runs, baseline_runs));
  check_counterparts(runs, baseline_runs);
  check_counterparts(baseline_runs, runs);

  std::vector<PairedSplit> splits;
  const auto find_or_add_split = [&](const ComparedRun& run) -> PairedSplit& {
    const auto split = std::ranges::find_if(splits, [&](const PairedSplit& candidate) {
      return has_same_split(run, candidate.runs.front());
    });
    return split != splits.end() ? *split : splits.emplace_back();
  };
  for (ComparedRun& run : runs) {
    PairedSplit& split = find_or_add_split(run);
    split.runs.push_back(std::move(run));
  }
  for (ComparedRun& run : baseline_runs) {
    PairedSplit& split = find_or_add_split(run);
    split.baseline_runs.push_back(std::move(run));
  }
  for (PairedSplit& split : splits) unify_ground_truth(list_runs(split.runs, split.baseline_runs));
  return splits;
}

}  // namespace osgar::compare
