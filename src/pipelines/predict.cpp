#include "pipelines/predict.h"

#include "base/file_io.h"
#include "base/json.h"
#include "base/output_guard.h"
#include "io/csv.h"
#include "osgar/base/error.h"
#include "osgar/base/filesystem.h"
#include "pipelines/clip_input.h"

namespace osgar::pipelines {
namespace {

using inference::WindowPrediction;
using Json = nlohmann::ordered_json;

/// Returns the fields of `prediction` in column order. For a window without people, some are null.
Json make_window_record(const WindowPrediction& prediction, const inference::Model& model,
                        double fps) {
  const auto get_value_or_null = [&](const Json& value) {
    return prediction.has_prediction() ? value : Json();
  };
  Json evidence = Json::object();
  for (const auto& [scale, values] : prediction.evidence) {
    for (size_t c = 0; c < values.size(); ++c) evidence[scale][model.class_names[c]] = values[c];
  }
  return {{"first_frame", prediction.first_frame},
          {"last_frame", prediction.last_frame},
          {"predicted", get_value_or_null(prediction.predicted())},
          {"score", get_value_or_null(prediction.score)},
          {"rejected", get_value_or_null(prediction.is_rejected ? 1 : 0)},
          {"threshold", model.threshold},
          {"likeliest", get_value_or_null(prediction.top_class)},
          {"confidence", get_value_or_null(prediction.confidence)},
          {"fps", fps},
          {"people", prediction.person_count},
          {"people_used", prediction.track_ids.size()},
          {"tracks", prediction.track_ids},
          {"subgroups", prediction.subgroups},
          {"evidence", evidence}};
}

/// Returns the fields of a window, with `clip_id` in place of the frame range and the frame rate.
Json make_clip_record(const WindowPrediction& prediction, const inference::Model& model,
                      const std::string& clip_id) {
  Json record = {{"clip", clip_id}};
  record.update(make_window_record(prediction, model, /*fps=*/0));
  for (const char* key : {"first_frame", "last_frame", "fps"}) record.erase(key);
  return record;
}

/// Returns `record` as one CSV row. An array or object is serialized as JSON within its cell.
std::string format_csv_row(const Json& record, bool includes_header) {
  io::CsvWriter writer;
  if (includes_header) {
    for (const auto& field : record.items()) writer << field.key();
    writer.end_row();
  }
  for (const Json& value : record) {
    if (value.is_string()) {
      writer << value.get<std::string>();
    } else if (value.is_number_float()) {
      writer << value.get<double>();
    } else {
      writer << (value.is_null() ? "" : dump_json(value));
    }
  }
  writer.end_row();
  return writer.release_text();
}

/// Writes records as CSV or JSON Lines, and counts their predictions.
class PredictionWriter {
 public:
  explicit PredictionWriter(const std::filesystem::path& path)
      : file_(path), is_csv_(has_extension(path, {".csv"})) {}

  void write_record(const Json& record, const WindowPrediction& prediction) {
    const bool is_first_row = prediction_counts_.empty();
    file_.append(is_csv_ ? format_csv_row(record, is_first_row) : dump_json(record) + "\n");
    ++prediction_counts_[prediction.has_prediction() ? prediction.predicted() : "(no people)"];
    truncated_count_ += prediction.person_count > std::ssize(prediction.track_ids) ? 1 : 0;
  }

  /// Commits the file, and returns `result` with the counts and a note on omitted people.
  PredictResult commit(PredictResult result, const inference::Model& model) {
    file_.commit();
    result.prediction_counts = prediction_counts_;
    if (truncated_count_ == 0) return result;
    result.notes.push_back(fmt::format("{} {} have over {} people; the most visible are used.",
                                       truncated_count_, result.windows ? "windows" : "clips",
                                       model.shape.max_person_count));
    return result;
  }

 private:
  AtomicFile file_;
  bool is_csv_;
  std::map<std::string, int64_t> prediction_counts_;
  int64_t truncated_count_ = 0;
};

PredictResult write_window_predictions(const PredictionInput& input, PredictionWriter& writer) {
  const inference::Model& model = input.recognizer.model();
  const data::PoseSequence& sequence = input.sequence;
  input.recognizer.scan(sequence, input.window_options, [&](const WindowPrediction& prediction) {
    writer.write_record(make_window_record(prediction, model, input.fps), prediction);
  });
  const WindowSummary windows{sequence.first_frame, sequence.last_frame, input.window_options};
  return writer.commit({.windows = windows, .notes = sequence.notes}, model);
}

PredictResult write_clip_predictions(ClipInput input, PredictionWriter& writer) {
  const inference::Model& model = input.recognizer.model();
  std::vector<std::string> clip_ids;
  std::vector<data::Window> windows;
  for (data::Clip& clip : input.dataset.clips) {
    clip_ids.push_back(clip.id);
    windows.push_back(make_clip_window(std::move(clip)));
  }
  for (size_t i = 0;
       const auto& prediction : input.recognizer.predict_windows(std::move(windows))) {
    writer.write_record(make_clip_record(prediction, model, clip_ids[i++]), prediction);
  }
  return writer.commit({.notes = input.dataset.notes}, model);
}

}  // namespace

PredictResult write_predictions(const PredictRequest& request,
                                const ProgressObserver& on_progress) {
  const std::string path = request.output_path;
  if (!has_extension(path, {".csv", ".jsonl"})) {
    throw_user_error(ErrorCode::kOutputPath, "{}: the output must end in .csv or .jsonl.", path);
  }
  check_output_path(path, OutputKind::kPrediction);
  PredictionWriter writer(path);
  const InputOptions& options = request.input_options;
  if (const std::optional<std::string> format = detect_clip_format(options.input_path)) {
    return write_clip_predictions(ClipInput(options, *format), writer);
  }
  return write_window_predictions(PredictionInput(options, on_progress), writer);
}

}  // namespace osgar::pipelines
