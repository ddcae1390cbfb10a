#include "train/history_files.h"

#include <algorithm>
#include <set>

#include "io/csv.h"
#include "io/tensorboard.h"

namespace osgar::train {

std::string format_tensorboard_events(std::span<const History> histories, double start_time) {
  const bool is_ensemble = histories.size() > 1;
  io::TensorBoardWriter event_writer(start_time);
  for (size_t network_index = 0; const History& history : histories) {
    const std::string suffix = is_ensemble ? fmt::format("/network {}", network_index++) : "";
    for (int64_t epoch_number = 1; const MetricMap& epoch_metrics : history.epochs) {
      MetricMap scalars;
      for (const auto& [name, value] : epoch_metrics)
        if (name != "seconds") scalars[name + suffix] = value;
      event_writer.add_scalars(start_time + epoch_metrics.at("seconds"), epoch_number++, scalars);
    }
    if (!history.is_complete) break;
  }
  return event_writer.get_bytes();
}

std::string format_history_csv(std::span<const History> histories) {
  const bool is_ensemble = histories.size() > 1;
  const bool has_calibration = std::ranges::any_of(histories, &History::is_calibration);
  std::set<std::string> metric_names;
  for (const History& history : histories) {
    for (const MetricMap& epoch_metrics : history.epochs)
      for (const auto& [name, value] : epoch_metrics) metric_names.insert(name);
  }
  io::CsvWriter csv_writer;
  csv_writer << "epoch";
  for (const std::string& name : metric_names) csv_writer << name;
  if (has_calibration) csv_writer << "calibration";
  if (is_ensemble) csv_writer << "network";
  csv_writer.end_row();
  for (size_t network_index = 0; const History& history : histories) {
    for (int64_t epoch_number = 1; const MetricMap& epoch_metrics : history.epochs) {
      csv_writer << epoch_number++;
      for (const std::string& name : metric_names) {
        const auto entry = epoch_metrics.find(name);
        csv_writer << (entry == epoch_metrics.end() ? std::nullopt : std::optional(entry->second));
      }
      if (has_calibration) csv_writer << history.is_calibration;
      if (is_ensemble) csv_writer << network_index;
      csv_writer.end_row();
    }
    ++network_index;
  }
  return csv_writer.get_text();
}

}  // namespace osgar::train
