#include "report/results.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "base/json.h"
#include "base/strings.h"
#include "io/csv.h"
#include "report/warning_json.h"

namespace osgar::report {
namespace {

using Json = nlohmann::ordered_json;

Json to_json_or_null(std::optional<double> value) { return value ? Json(*value) : Json(); }

int64_t count_known_clips(const EvaluationResults& results) {
  return std::ranges::count_if(results.clips, &metrics::EvaluatedClip::is_known);
}

std::string format_estimate_interval(const metrics::MetricEstimate& estimate) {
  const auto& interval = estimate.interval;
  return interval ? format_percent(interval->low) + " to " + format_percent(interval->high) : "";
}

/// Returns a row per metric, with two columns for the run's clips and for each unknown dataset.
Table make_metric_table(const EvaluationResults& results) {
  Table table{"Metrics", {"metric", "%", "95% interval"}};
  for (const UnknownDatasetResults& dataset : results.unknown_datasets)
    table.header.insert(table.header.end(), {dataset.name, "95% interval"});
  for (size_t i = 0; i < results.summary.estimates.size(); ++i) {
    std::vector estimates = {results.summary.estimates[i]};
    for (const UnknownDatasetResults& dataset : results.unknown_datasets)
      estimates.push_back(dataset.estimates[i]);
    std::vector cells = {std::string(estimates[0].metric->title)};
    bool has_value = false;
    for (const metrics::MetricEstimate& estimate : estimates) {
      cells.insert(cells.end(),
                   {format_percent(estimate.value), format_estimate_interval(estimate)});
      has_value |= estimate.value.has_value();
    }
    if (has_value) table.add_row(cells);
  }
  return table;
}

Table make_class_table(const EvaluationResults& results) {
  Table table{"Classes, in percent", {"class", "clips", "accuracy", "rejected", "AUROC"}};
  const PredictionCounts& held_out = results.training.held_out;
  const bool has_held_out_clips = held_out.get_clip_count() > 0;
  if (has_held_out_clips) table.header.emplace_back("held-out accuracy");
  for (int label = 0; const metrics::ClassMetrics& row : results.summary.class_metrics) {
    const char* suffix = label < results.known_class_count ? "" : " (unknown)";
    table.add_row({results.class_names[label] + suffix, fmt::to_string(row.clip_count),
                   format_percent(row.accuracy), format_percent(row.rejection_rate),
                   format_percent(row.auroc)});
    const std::optional<double> held_out_accuracy = held_out.compute_accuracy(label++);
    if (has_held_out_clips) table.rows.back().push_back({format_percent(held_out_accuracy)});
  }
  return table;
}

Json counts_to_json(const PredictionCounts& counts) {
  return {{"clips", counts.clip_counts},
          {"correct", counts.correct_counts},
          {"predicted", counts.predicted_counts}};
}

PredictionCounts counts_from_json(const Json& json, size_t class_count) {
  const auto read_counts = [&](const char* key) {
    std::vector<int64_t> counts;
    for (size_t label = 0; label < class_count; ++label) {
      counts.push_back(json.at(key).at(label).get<uint32_t>());
    }
    return counts;
  };
  return {read_counts("clips"), read_counts("correct"), read_counts("predicted")};
}

Json unknown_dataset_to_json(const UnknownDatasetResults& dataset) {
  Json json = {{"name", dataset.name}, {"clips", dataset.clip_count}};
  Json intervals = Json::object();
  for (const auto& [metric, value, interval] : dataset.estimates) {
    const std::string name(metric->name);
    if (value) json[name] = *value;
    if (interval) intervals[name] = {interval->low, interval->high};
  }
  json["intervals"] = intervals;
  json["scores"] = dataset.metrics_by_score;
  return json;
}

void add_diagnostics(const EvaluationResults& results, Json& json) {
  const auto& [fitted, cross_entropy, held_out] = results.training;
  json["training_accuracy"] = to_json_or_null(fitted.compute_accuracy());
  json["held_out_accuracy"] = to_json_or_null(held_out.compute_accuracy());
  json["warnings"] = results.warnings;
  json["notes"] = results.data_notes;
  if (fitted.clip_counts.empty()) return;
  json["training"] = {{"fitted", counts_to_json(fitted)},
                      {"cross_entropy", cross_entropy},
                      {"held_out", counts_to_json(held_out)}};
}

}  // namespace

std::string format_percent(std::optional<double> fraction) {
  return fraction ? fmt::format("{:.1f}", 100 * *fraction) : "";
}

std::string format_signed_percent(double fraction) {
  std::string magnitude = format_percent(std::abs(fraction));
  if (magnitude == "0.0") return magnitude;
  return (fraction < 0 ? "−" : "+") + magnitude;
}

Warning make_insufficient_calibration_warning() {
  return {"insufficient_calibration",
          "The calibration set cannot estimate the score.accept quantile, so the fraction of known "
          "clips accepted may differ from score.accept."};
}

std::string format_metrics_json(const EvaluationResults& results,
                                const std::map<std::string, size_t>& file_sizes) {
  Json json;
  Json intervals = Json::object();
  for (const auto& [metric, value, interval] : results.summary.estimates) {
    const std::string name(metric->name);
    json[name] = to_json_or_null(value);
    if (interval) intervals[name] = {interval->low, interval->high};
  }
  json["threshold"] = results.threshold;
  json["calibration"] = {{"clips", results.calibration.clip_count},
                         {"videos", results.calibration.video_count},
                         {"too_few", results.calibration.is_insufficient}};
  json["score"] = results.score_name;
  json["evaluated_on"] = results.flags.get_subset_name();
  json["simulated"] = results.flags.is_synthetic;
  json["adapted"] = results.flags.is_adapted;
  json["action_labels"] = results.flags.uses_action_labels;
  json["clips"] = {{"train", results.training_clip_count},
                   {"test_known", count_known_clips(results)},
                   {"test_unknown", std::ssize(results.clips) - count_known_clips(results)}};
  add_diagnostics(results, json);
  json["intervals"] = intervals;
  for (size_t label = 0; label < results.class_names.size(); ++label) {
    const metrics::ClassMetrics& class_metrics = results.summary.class_metrics[label];
    const auto held_out_accuracy = results.training.held_out.compute_accuracy(label);
    json["classes"].push_back(Json{{"name", results.class_names[label]},
                                   {"known", std::cmp_less(label, results.known_class_count)},
                                   {"clips", class_metrics.clip_count},
                                   {"accuracy", to_json_or_null(class_metrics.accuracy)},
                                   {"rejected", to_json_or_null(class_metrics.rejection_rate)},
                                   {"auroc", to_json_or_null(class_metrics.auroc)},
                                   {"held_out_accuracy", to_json_or_null(held_out_accuracy)},
                                   {"confusion", class_metrics.confusion_row}});
  }
  for (const UnknownDatasetResults& dataset : results.unknown_datasets)
    json["unknown_data"].push_back(unknown_dataset_to_json(dataset));
  json["file_sizes"] = file_sizes;
  return dump_json(json, 2) + "\n";
}

TrainingSummary parse_training_summary(std::string_view metrics_json, size_t known_class_count) {
  try {
    const Json json = Json::parse(metrics_json).at("training");
    return {counts_from_json(json.at("fitted"), known_class_count), json.at("cross_entropy"),
            counts_from_json(json.at("held_out"), known_class_count)};
  } catch (const Json::exception&) {
    return {};
  }
}

std::string format_scores_csv(const EvaluationResults& results) {
  io::CsvWriter csv;
  csv << "clip" << "video" << "label" << "known" << "predicted" << "score" << "rejected";
  (csv << "confidence").end_row();
  for (size_t i = 0; const metrics::EvaluatedClip& clip : results.clips) {
    csv << results.clip_ids[i++] << results.video_names[clip.video_index]
        << results.class_names[clip.label] << clip.is_known
        << results.class_names[clip.predicted_class] << clip.score << clip.is_rejected;
    (csv << clip.confidence).end_row();
  }
  return csv.get_text();
}

std::vector<std::string> format_summary_lines(const EvaluationResults& results) {
  const int64_t known_count = count_known_clips(results);
  const int64_t unknown_count = std::ssize(results.clips) - known_count;
  std::string score_title = results.score_name;
  if (!results.score_description.empty()) score_title += " (" + results.score_description + ")";
  std::vector lines = {
      fmt::format("{} known and {} unknown {} clips{}. Score {}, rejected above {:.6g}.",
                  known_count, unknown_count, results.flags.get_subset_name(),
                  unknown_count == 0 ? " (a closed-set run)" : "", score_title, results.threshold)};
  if (const metrics::CalibrationInfo& info = results.calibration; info.clip_count > 0) {
    lines.push_back(
        fmt::format("The threshold comes from {} held-out clips of {} training video{}.",
                    info.clip_count, info.video_count, info.video_count == 1 ? "" : "s"));
  }
  if (const auto accuracy = results.training.fitted.compute_accuracy()) {
    lines.push_back(fmt::format("Training accuracy: {}%.", format_percent(accuracy)));
    if (const auto held_out_accuracy = results.training.held_out.compute_accuracy()) {
      lines.back() += fmt::format(" Held-out accuracy: {}%.", format_percent(held_out_accuracy));
    }
  }
  for (const UnknownDatasetResults& dataset : results.unknown_datasets) {
    lines.push_back(
        fmt::format("The columns {} compare the known clips with {} clips of that dataset.",
                    dataset.name, dataset.clip_count));
  }
  for (const std::string& note : results.data_notes) lines.push_back("Data: " + note);
  return lines;
}

std::vector<std::string> format_warning_lines(const EvaluationResults& results) {
  std::vector<std::string> lines;
  for (const Warning& warning : results.warnings) lines.push_back("Warning: " + warning.message);
  if (results.flags.is_synthetic) {
    lines.emplace_back("This is synthetic data: the metrics do not transfer to real video.");
  }
  return lines;
}

std::vector<Table> make_results_tables(const EvaluationResults& results) {
  return {make_metric_table(results), make_class_table(results)};
}

std::string format_results_text(const EvaluationResults& results) {
  const std::array tables = {make_class_table(results), make_metric_table(results)};
  std::string text;
  for (const auto& lines : {format_summary_lines(results), format_warning_lines(results)}) {
    for (const std::string& line : lines) text += escape_control_characters(line) + "\n";
  }
  return text + "\n" + format_tables(tables, &Table::to_aligned_text);
}

}  // namespace osgar::report
