#include "compare/output.h"

#include "base/json.h"
#include "base/strings.h"
#include "report/results.h"

namespace osgar::compare {
namespace {

std::string format_count(size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string format_p_value(std::optional<double> p_value) {
  if (!p_value) return "";
  return *p_value < 1e-4 ? "<0.0001" : fmt::format("{:.4f}", *p_value);
}

report::Table make_comparison_table(std::span<const MetricComparison> comparisons) {
  using report::format_percent;
  using report::format_signed_percent;
  report::Table table{
      .header = {"metric, %", "runs", "baseline", "difference", "95% interval", "p"}};
  for (const auto& [metric, mean, baseline_mean, difference] : comparisons) {
    const auto& [value, interval, p_value] = difference;
    table.add_row({std::string(metric->title), format_percent(mean), format_percent(baseline_mean),
                   format_signed_percent(value),
                   interval ? format_signed_percent(interval->low) + " to " +
                                  format_signed_percent(interval->high)
                            : "",
                   format_p_value(p_value)});
  }
  return table;
}

}  // namespace

std::string format_comparison_text(const RunComparison& comparison) {
  std::string text = fmt::format("{} against {}, on {}", format_count(comparison.run_count, "run"),
                                 format_count(comparison.baseline_run_count, "baseline run"),
                                 format_count(comparison.split_count, "class split"));
  if (comparison.video_count > 0) text += " and " + format_count(comparison.video_count, "video");
  text += ".\n\n" + make_comparison_table(comparison.metrics).to_aligned_text() + "\n";
  for (const std::string& note : comparison.notes) text += escape_control_characters(note) + "\n";
  for (const auto& [warning, run_paths] : comparison.warnings) {
    std::string source = run_paths.front();
    if (run_paths.size() > 1) source += " and " + format_count(run_paths.size() - 1, "other run");
    text +=
        escape_control_characters(fmt::format("warning: {}: {}", source, warning.message)) + "\n";
  }
  return text;
}

std::string format_comparison_json(const RunComparison& comparison) {
  using Json = nlohmann::ordered_json;
  Json json;
  for (const auto& [metric, mean, baseline_mean, difference] : comparison.metrics) {
    const auto& [value, interval, p_value] = difference;
    json[std::string(metric->name)] = {{"difference", value},
                                       {"low", interval ? Json(interval->low) : Json()},
                                       {"high", interval ? Json(interval->high) : Json()},
                                       {"p_value", p_value ? Json(*p_value) : Json()},
                                       {"mean", mean},
                                       {"baseline_mean", baseline_mean}};
  }
  json["runs"] = comparison.run_count;
  json["baseline_runs"] = comparison.baseline_run_count;
  json["splits"] = comparison.split_count;
  json["videos"] = comparison.video_count;
  json["covers_seeds"] = comparison.covers_seeds;
  json["notes"] = comparison.notes;
  json["warnings"] = Json::array();
  for (const auto& [warning, run_paths] : comparison.warnings) {
    json["warnings"].push_back(
        Json{{"code", warning.code}, {"message", warning.message}, {"runs", run_paths}});
  }
  return dump_json(json, 2) + "\n";
}

}  // namespace osgar::compare
