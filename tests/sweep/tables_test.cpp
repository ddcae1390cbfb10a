#include "sweep/tables.h"

#include <numbers>

#include "support/files.h"

namespace osgar::testing {
namespace {

using namespace report;
using namespace sweep;

const metrics::Metric& kAccuracy = metrics::get_metric("accuracy");

/// Returns a row whose seed i classifies correct_counts[i] of each video's 10 clips correctly.
SweepRowResult make_row(const std::string& name, const std::vector<int>& correct_counts,
                        uint64_t clip_hash = 1) {
  SweepRowResult row{name};
  for (const int correct_count : correct_counts) {
    StoredRun run{{.video_names = {"a", "b", "c", "d"}, .known_class_count = 2}};
    run.clip_hash = clip_hash;
    for (int i = 0; i < 40; ++i) {
      run.clips.push_back({.video_index = i / 10,
                           .predicted_class = i % 10 < correct_count ? 0 : 1,
                           .confidence = correct_count / 10.0});
    }
    row.runs.push_back({.seed = std::ssize(row.runs), .result = run});
  }
  return row;
}

TEST(Comparison, ConclusiveDifferenceExceedsSeedStddev) {
  const SweepRowResult reference_row = make_row("reference", {4, 6, 4, 6});  // 50 ± 11.5
  const auto is_conclusive = [&](const SweepRowResult& row) {
    return compute_difference(kAccuracy, row, reference_row)
        .value_or(MetricDifference())
        .is_conclusive;
  };
  EXPECT_TRUE(is_conclusive(make_row("large_difference", {7, 9, 7, 9})));   // 30 > 16.3
  EXPECT_FALSE(is_conclusive(make_row("small_difference", {6, 6, 6, 6})));  // 10 < 11.5
  EXPECT_FALSE(is_conclusive(make_row("two_seeds", {7, 9})));  // the interval contains 0
  EXPECT_FALSE(is_conclusive(make_row("single_seed", {10})));
  EXPECT_FALSE(
      compute_difference(kAccuracy, make_row("different_clips", {7, 9}, 2), reference_row));
}

TEST(Comparison, ImprovementOnOneVideoIsInconclusive) {
  SweepRowResult improved_row = make_row("improved", {5, 5});
  for (SweepRunResult& run : improved_row.runs) {
    if (!run.result) FAIL();
    for (auto& clip : std::span(run.result->clips).first(10)) clip.predicted_class = 0;
  }
  const MetricDifference difference =
      compute_difference(kAccuracy, improved_row, make_row("reference", {5, 5}))
          .value_or(MetricDifference());
  EXPECT_DOUBLE_EQ(difference.value, 0.125);
  EXPECT_FALSE(difference.is_conclusive);
}

TEST(Comparison, AveragesPseudoUnknownRunsOfCompleteSeeds) {
  SweepRowResult row = make_row("a", {2, 4, 6, 8, 10, 10});
  for (SweepRunResult& run : row.runs) run.seed /= 2;
  row.runs.back().result.reset();
  const auto statistics = row.summarize_seeds(kAccuracy).value_or(metrics::MeanStddev());
  EXPECT_DOUBLE_EQ(statistics.mean, 0.5);
  EXPECT_DOUBLE_EQ(statistics.stddev.value_or(0), 0.2 * std::numbers::sqrt2);
  EXPECT_FALSE(row.has_same_clips(make_row("one class", {5})));
}

TEST(SweepTables, ShowsMeansBestValuesAndFailedSeeds) {
  SweepComparison comparison{
      .caption = "c",
      .metrics = {&kAccuracy},
      .rows = {make_row("a", {4, 6}), make_row("b", {7, 9}), make_row("c", {10}, 2)},
      .reference_index = 0};
  comparison.rows[0].published_values["accuracy"] = 92.35;
  comparison.rows[1].runs.push_back({.seed = 2, .error = "it diverged."});
  for (SweepRunResult& run : comparison.rows[2].runs) {
    if (run.result) run.result->flags = {.is_adapted = true, .uses_action_labels = true};
  }
  const SweepTables tables = make_sweep_tables(comparison);
  for (const char* line :
       {"| a | 50.0 ± 14.1 (92.35) | 2 |", "| b <sup>1</sup> | **80.0 ± 14.1** | 2 of 3 |",
        "| c <sup>2,3</sup> | 100.0 | 1 |", "<sup>1</sup> Seed 2 failed: it diverged.",
        "<sup>2</sup> Published as an RGB model", "<sup>3</sup> Also trained on person-action",
        "| b | +30.0 (−30.8, +90.8) ? |", "| c <sup>1</sup> | n/a |"}) {
    EXPECT_THAT(format_tables(tables.tables, &Table::to_markdown), HasSubstr(line));
  }
  EXPECT_THAT(format_tables(tables.tables, &Table::to_latex),
              HasSubstr("& \\textbf{80.0 $\\pm$ 14.1} & 2 of 3 \\\\\n"));
  EXPECT_THAT(tables.table_csv, HasSubstr("\nb,failed,2,0.8,"));
  EXPECT_THAT(tables.table_csv, HasSubstr(",inconclusive,"));
  comparison.rows[1] = make_row("b", {9, 10, 9, 10});
  comparison.rows[0] = make_row("a", {4, 6, 4, 6});
  EXPECT_THAT(make_sweep_tables(comparison).table_csv, HasSubstr(",better,"));
}

TEST(SweepTables, ShowsBasesAsColumnGroups) {
  SweepComparison comparison{.caption = "c",
                             .metrics = {&kAccuracy},
                             .rows = {make_row("a", {4}), make_row("b", {6}), make_row("a", {9}, 2),
                                      make_row("b", {8}, 2)},
                             .reference_index = 0,
                             .base_titles = {"X", "Y"},
                             .label = "my sweep",
                             .overrides = "train.folds=1"};
  comparison.rows[3].footnotes = {"A note."};
  const SweepTables tables = make_sweep_tables(comparison);
  for (const char* line :
       {"| Row | X: Accuracy ↑ | Y: Accuracy ↑ |\n", "| a | 40.0 | **90.0** |\n",
        "| b <sup>1</sup> | **60.0** | 80.0 |\n", "- Seeds: 1.\n", "</sup> Y: A note."}) {
    EXPECT_THAT(tables.tables[0].to_markdown(), HasSubstr(line));
  }
  EXPECT_THAT(tables.tables[1].to_markdown(), HasSubstr("| b | +20.0 (+20.0, +20.0) ? | −10.0 "));
  for (const Table& table : tables.tables)
    EXPECT_EQ(table.notes.back(), "Overrides: train.folds=1");
  EXPECT_THAT(tables.latex, HasSubstr(R"( & \multicolumn{1}{|c}{X} & \multicolumn{1}{|c}{Y})"));
  EXPECT_THAT(tables.latex, HasSubstr("\\label{tab:my-sweep-differences}"));
}

TEST(SweepTables, MarksLowestErrorAsBest) {
  SweepRowResult overconfident_row = make_row("overconfident", {5});
  for (SweepRunResult& run : overconfident_row.runs) {
    if (!run.result) FAIL();
    for (auto& clip : std::span(run.result->clips).first(40)) clip.confidence = 1;
  }
  const SweepTables tables = make_sweep_tables(
      {"c", {&metrics::get_metric("ece")}, {overconfident_row, make_row("calibrated", {5})}});
  EXPECT_THAT(tables.tables[0].to_markdown(),
              HasSubstr("| overconfident | 50.0 | 1 |\n| calibrated | **0.0** | 1 |"));
}

TEST(SweepTables, DoesNotRankKnownAccepted) {
  const SweepTables tables = make_sweep_tables(
      {"c", {&metrics::get_metric("known_accepted")}, {make_row("a", {5}), make_row("b", {5})}});
  EXPECT_THAT(tables.tables[0].to_markdown(), HasSubstr("| Known accepted | Seeds |"));
  EXPECT_THAT(tables.tables[0].to_markdown(), HasSubstr("| a | 100.0 | 1 |"));
}

TEST(SweepTables, SummarizesWarningsByCode) {
  SweepComparison comparison{"c", {&kAccuracy}};
  for (const char* name : {"a", "b", "c"}) {
    for (SweepRunResult& run : comparison.rows.emplace_back(make_row(name, {5, 5})).runs) {
      if (!run.result) FAIL();
      run.result->warnings = {{"duplicate_clips", "Duplicates."}};
      if (run.seed == 0 || *name == 'a') continue;
      run.result->warnings.push_back({"underfitting", fmt::format("{} underfits.", name)});
    }
  }
  const SweepTables tables = make_sweep_tables(comparison);
  EXPECT_THAT(tables.tables[0].to_markdown(),
              ::testing::EndsWith("\n- Warning: Duplicates.\n- <sup>1</sup> Warning in 2 of these "
                                  "4 runs, such as b, seed 1: b underfits.\n"));
  EXPECT_THAT(tables.tables[0].to_markdown(), HasSubstr("| c <sup>1</sup> |"));
  EXPECT_THAT(tables.table_csv, HasSubstr(",duplicate_clips underfitting,"));
  EXPECT_THAT(tables.runs_csv, HasSubstr(",duplicate_clips underfitting,"));
}

TEST(SweepTables, EscapesRowNames) {
  const SweepTables tables =
      make_sweep_tables({"c", {&kAccuracy}, {make_row("=[a]|*b_c*\n<i>&\\x{%}--$", {5})}});
  EXPECT_THAT(format_tables(tables.tables, &Table::to_markdown),
              HasSubstr(R"(| =\[a\]\|\*b\_c\*\\x0a\<i\>\&\\x{%}--\$ |)"));
  EXPECT_THAT(format_tables(tables.tables, &Table::to_latex),
              HasSubstr(R"(={[}a]\textbar{}{*}b\_c{*}\textbackslash{}x0a\textless{}i)"
                        R"(\textgreater{}\&\textbackslash{}x\{\%\}-{}-{}\$ &)"));
  EXPECT_THAT(tables.table_csv, HasSubstr("\n\"'=[a]"));
}

TEST(StoredRun, RoundTripsNamesWithSpecialCharacters) {
  EvaluationResults results{.class_names = {"a,\"b\"", "=c\n", "d"},
                            .known_class_count = 2,
                            .video_names = {"v,1", "v2"},
                            .clip_ids = {"x\n", "y", "z"},
                            .clips = {{0, 1, true, 0, 0.6, 0.1, false},
                                      {1, 2, false, 1, 0.7, 1.0 / 3, true},
                                      {1, 1, true, 1, 0.9, 0.2, true}},
                            .flags = {.uses_validation_set = true, .is_adapted = true}};
  results.summary = metrics::summarize_metrics(results.clips, 2, 3);
  TempDir directory;
  directory.create_file("metrics.json", format_metrics_json(results));
  directory.create_file("scores.csv", format_scores_csv(results));
  const StoredRun run = read_stored_run(directory.get_path());
  EXPECT_TRUE(run.flags.uses_validation_set && run.flags.is_adapted && !run.flags.is_synthetic);
  for (const metrics::Metric& metric : metrics::get_all_metrics()) {
    EXPECT_DOUBLE_EQ(metric.compute_value(run.clips, run.known_class_count).value_or(-1),
                     metric.compute_value(results.clips, 2).value_or(-2))
        << metric.name;
  }
  directory.create_file("scores.csv", format_scores_csv(results).substr(0, 110));
  EXPECT_THAT(capture_user_error([&] { read_stored_run(directory.get_path()); }),
              HasSubstr("is corrupt"));
}

}  // namespace
}  // namespace osgar::testing
