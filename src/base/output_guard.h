#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

namespace osgar {

/// The file names and ownership markers of osgar's outputs. Stored outputs depend on each value.
namespace outputs {
constexpr std::string_view kRunRecordFile = "run.json";
constexpr std::string_view kConfigFile = "config.yaml";
constexpr std::string_view kHistoryFile = "history.csv";
constexpr std::string_view kEventsFile = "events.out.tfevents.osgar";
constexpr std::string_view kModelFile = "model.safetensors";
constexpr std::string_view kCalibrationFile = "calibration.safetensors";
constexpr std::string_view kScoresFile = "scores.csv";
constexpr std::string_view kResultsFile = "results.txt";
constexpr std::string_view kMetricsFile = "metrics.json";
constexpr std::string_view kEvalConfigFile = "eval.yaml";
constexpr std::string_view kScoreTableFile = "score_table.csv";
constexpr std::string_view kTrainExportFile = "train.safetensors";
constexpr std::string_view kTestExportFile = "test.safetensors";
constexpr std::string_view kSweepTablesDirectory = "tables";
constexpr std::string_view kSweepMarker = "tables/.sweep";
constexpr std::string_view kSweepRunsFile = "runs.csv";
constexpr std::string_view kSweepCsvFile = "table.csv";
constexpr std::string_view kSweepMarkdownFile = "table.md";
constexpr std::string_view kSweepLatexFile = "table.tex";
constexpr std::string_view kExtractionRecordFile = "extracted_with.txt";
constexpr std::string_view kComposerActionsFile = "tracks_normalized_with_person_action_label.pkl";
constexpr std::string_view kReportFile = "report.html";
// A rendering has its marker in its last 32 bytes. The other files start with theirs.
constexpr std::string_view kRenderingMarker = "osgar render";
constexpr std::string_view kEvalConfigMarker = "# osgar eval ";
constexpr std::string_view kBestConfigMarker = "# osgar sweep: ";
constexpr std::string_view kPoseJsonMarker = R"({"info":{"description":"osgar extract","job":")";
constexpr std::string_view kReportMarker =
    "<!DOCTYPE html>\n<html lang=\"en\">\n<meta name=\"generator\" content=\"osgar\">\n";
}  // namespace outputs

enum class OutputKind : uint8_t {
  kRun,               // a directory
  kEvaluation,        // a directory
  kSweep,             // a directory
  kExtractedDataset,  // a directory; `identity` is the content of its kExtractionRecordFile
  kPoseJson,          // `identity` is the text that follows kPoseJsonMarker
  kManifest,          // `identity` is the content
  kAnnotations,       // `identity` is the content
  kClipList,          // `identity` is the content
  kCheckpoint,
  kPrediction,
  kRendering,
  kReport,
  kBestConfig,
};

/// Returns the reason why writing an output of `kind` to `path` would destroy a user's file or
/// other results, or nullopt if it is safe. It modifies nothing.
std::optional<std::string> find_output_conflict(const std::filesystem::path& path, OutputKind kind,
                                                std::string_view identity = {});

/// Throws the result of find_output_conflict(), if any, as UserError with ErrorCode::kOutputPath.
void check_output_path(const std::filesystem::path& path, OutputKind kind,
                       std::string_view identity = {});

}  // namespace osgar
