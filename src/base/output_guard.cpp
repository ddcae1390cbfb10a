#include "base/output_guard.h"

#include <algorithm>
#include <fstream>

#include "base/file_io.h"
#include "osgar/base/error.h"
#include "osgar/base/filesystem.h"

namespace osgar {
namespace fs = std::filesystem;
namespace {

using namespace outputs;

bool has_prefix(const fs::path& file, std::string_view prefix) {
  return read_byte_range(file, 0, std::ssize(prefix)) == prefix;
}

bool is_run(const fs::path& directory) {
  return fs::exists(directory / kRunRecordFile) && fs::exists(directory / kConfigFile);
}

/// Returns whether `file` starts with the record of a window or a clip, in JSON Lines or CSV.
bool is_prediction(const fs::path& file) {
  std::string line;
  std::getline(std::ifstream(file), line);
  if (line.starts_with("{\"first_frame\":") || line.starts_with("{\"clip\":")) {
    return line.find("\"evidence\":") != std::string::npos;
  }
  return (line.starts_with("first_frame,") || line.starts_with("clip,predicted,")) &&
         line.ends_with(",evidence");
}

/// Returns the reason why `directory` belongs to another output, or null.
const char* find_directory_conflict(const fs::path& directory, OutputKind kind,
                                    std::string_view identity) {
  const auto has_entry = [&](std::string_view name) { return fs::exists(directory / name); };
  if (kind == OutputKind::kRun && !is_run(directory) &&
      (has_entry(kSweepMarker) ||
       (has_entry(kSweepTablesDirectory) && has_entry(kSweepRunsFile)))) {
    return "contains a sweep, whose report would be replaced";
  }
  if ((kind == OutputKind::kEvaluation && has_entry(kRunRecordFile)) ||
      (kind == OutputKind::kSweep && (is_run(directory) || has_entry(kMetricsFile)))) {
    return "contains a run or its results, whose report would be replaced";
  }
  if (kind == OutputKind::kExtractedDataset && has_entry(kExtractionRecordFile) &&
      read_file(directory / kExtractionRecordFile) != identity) {
    return "contains poses from other models or settings";
  }
  return nullptr;
}

/// Returns whether `path`, which exists, is an earlier output that one of `kind` may replace.
bool is_replaceable(const fs::path& path, OutputKind kind, std::string_view identity) {
  const auto has_runs = [](const fs::path& directory) {
    return fs::exists(directory / kSweepRunsFile);
  };
  switch (kind) {
    using enum OutputKind;
    case kRun:
      return is_run(path);
    case kCheckpoint:
      return is_run(path.parent_path());
    case kEvaluation:
      return has_prefix(path / kEvalConfigFile, kEvalConfigMarker);
    case kSweep:
      return fs::is_directory(path / kSweepTablesDirectory) &&
             std::ranges::any_of(list_subdirectories(path / kSweepTablesDirectory), has_runs);
    case kExtractedDataset:
      return fs::exists(path / kExtractionRecordFile);
    case kPoseJson:
      return has_prefix(path, std::string(kPoseJsonMarker).append(identity));
    case kPrediction:
      return fs::is_empty(path) || is_prediction(path);
    case kRendering:
      return fs::is_empty(path) || read_byte_range(path, -32, 32).find(kRenderingMarker) < 32;
    case kReport:
      return has_prefix(path, kReportMarker);
    case kBestConfig:
      return has_prefix(path, kBestConfigMarker);
    default:
      return read_file(path) == identity;
  }
}

struct OutputRule {
  OutputKind kind;
  std::string_view problem;  // describes an existing file that is not replaceable
  std::vector<std::string_view> file_names = {};  // the protected entries of an output directory
};

const OutputRule kOutputRules[] = {
    {OutputKind::kRun,
     "is not part of a complete run",
     {kConfigFile, kHistoryFile, kEventsFile, kModelFile, kCalibrationFile, kScoresFile,
      kResultsFile, kMetricsFile}},
    {OutputKind::kEvaluation,
     "has no eval.yaml from osgar in its directory",
     {kEvalConfigFile, kSweepRunsFile, kModelFile, kScoresFile, kResultsFile, kMetricsFile,
      kScoreTableFile, kTrainExportFile, kTestExportFile}},
    {OutputKind::kSweep,
     "is not from a sweep",
     {kSweepCsvFile, kSweepMarkdownFile, kSweepLatexFile, kSweepRunsFile}},
    {OutputKind::kExtractedDataset, "is not from an extraction", {"joints", kComposerActionsFile}},
    {OutputKind::kPoseJson, "contains no poses of this video with these settings"},
    {OutputKind::kManifest, "has other rows (the extracted poses can be reused)"},
    {OutputKind::kAnnotations, "has other labels than the input"},
    {OutputKind::kClipList, "lists other clips"},
    {OutputKind::kCheckpoint, "is not part of a complete run"},
    {OutputKind::kPrediction, "is not a prediction"},
    {OutputKind::kRendering, "is not a rendering"},
    {OutputKind::kReport, "is not an osgar report"},
    {OutputKind::kBestConfig, "is not from a sweep"},
};

}  // namespace

std::optional<std::string> find_output_conflict(const fs::path& path, OutputKind kind,
                                                std::string_view identity) {
  if (const char* reason = find_directory_conflict(path, kind, identity)) {
    return fmt::format("{}: {}.", path.string(), reason);
  }
  if (!fs::exists(path) || is_replaceable(path, kind, identity)) return std::nullopt;
  const OutputRule& rule = *std::ranges::find(kOutputRules, kind, &OutputRule::kind);
  const auto existing_name = std::ranges::find_if(
      rule.file_names, [&](std::string_view name) { return fs::exists(path / name); });
  if (!rule.file_names.empty() && existing_name == rule.file_names.end()) return std::nullopt;
  return fmt::format("{}: {}, and would be overwritten unless it is moved.",
                     (rule.file_names.empty() ? path : path / *existing_name).string(),
                     rule.problem);
}

void check_output_path(const fs::path& path, OutputKind kind, std::string_view identity) {
  const auto conflict = find_output_conflict(path, kind, identity);
  if (conflict) throw UserError(*conflict, ErrorCode::kOutputPath);
}

}  // namespace osgar
