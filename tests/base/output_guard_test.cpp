#include "base/output_guard.h"

#include <map>

#include "osgar/base/error.h"
#include "support/files.h"

namespace osgar::testing {
namespace {

using FileContents = std::map<std::string, std::string>;

/// Creates `files`, and returns the conflict for `target` (empty if there is none).
std::string find_conflict(const FileContents& files, OutputKind kind, std::string_view target = "",
                          std::string_view identity = {}) {
  TempDir directory;
  for (const auto& [name, content] : files) directory.create_file(name, content);
  return find_output_conflict(directory.get_path() / target, kind, identity).value_or("");
}

TEST(OutputGuard, AcceptsNewPathForEveryKind) {
  for (int kind = 0; kind <= static_cast<int>(OutputKind::kReport); ++kind) {
    EXPECT_EQ(find_conflict({}, static_cast<OutputKind>(kind), "new"), "");
  }
}

TEST(OutputGuard, ReplacesDirectoryEntriesOnlyWithOwnershipMarker) {
  const auto expect_protected = [](OutputKind kind, const std::string& name, FileContents markers) {
    EXPECT_EQ(find_conflict({{"notes.txt", "user"}}, kind), "");
    EXPECT_THAT(find_conflict({{name, "user"}}, kind), HasSubstr(name));
    markers[name] = "earlier output";
    EXPECT_EQ(find_conflict(markers, kind, "", "id"), "");
  };
  expect_protected(OutputKind::kRun, "scores.csv", {{"run.json", ""}, {"config.yaml", ""}});
  expect_protected(OutputKind::kEvaluation, "test.safetensors", {{"eval.yaml", "# osgar eval 1"}});
  expect_protected(OutputKind::kSweep, "table.tex", {{"tables/a/runs.csv", ""}});
  expect_protected(OutputKind::kExtractedDataset, "joints", {{"extracted_with.txt", "id"}});
}

TEST(OutputGuard, RejectsDirectoryOfOtherResults) {
  using enum OutputKind;
  EXPECT_THAT(find_conflict({{"tables/.sweep/.lock", ""}}, kRun), HasSubstr("a sweep"));
  EXPECT_THAT(find_conflict({{"run.json", ""}}, kEvaluation), HasSubstr("a run"));
  EXPECT_THAT(find_conflict({{"eval.yaml", "seed: 1"}}, kEvaluation), HasSubstr("eval.yaml"));
  EXPECT_THAT(find_conflict({{"metrics.json", ""}}, kSweep), HasSubstr("a run"));
  EXPECT_THAT(find_conflict({{"extracted_with.txt", "a"}}, kExtractedDataset, "", "b"),
              HasSubstr("other models"));
}

TEST(OutputGuard, ReplacesFileOnlyWithMarkerOrSameContent) {
  using enum OutputKind;
  const std::map<OutputKind, std::string> earlier_outputs = {
      {kPoseJson, std::string(outputs::kPoseJsonMarker) + "id\"}"},
      {kManifest, "id"},
      {kAnnotations, "id"},
      {kClipList, "id"},
      {kPrediction, "first_frame,last_frame,evidence\n"},
      {kRendering, std::string(40, 'x') + "osgar render"},
      {kReport, std::string(outputs::kReportMarker)}};
  for (const auto& [kind, content] : earlier_outputs) {
    EXPECT_EQ(find_conflict({{"file", content}}, kind, "file", "id"), "");
    EXPECT_THAT(find_conflict({{"file", "user"}}, kind, "file", "id"), HasSubstr("overwritten"));
  }
  EXPECT_NE(find_conflict({{"file", earlier_outputs.at(kPoseJson)}}, kPoseJson, "file", "job"), "");
}

TEST(OutputGuard, ThrowsOutputPathErrorWithoutNamingFlag) {
  TempDir directory;
  try {
    check_output_path(directory.create_file("checkpoint.safetensors", ""), OutputKind::kCheckpoint);
    ADD_FAILURE() << "no UserError was thrown";
  } catch (const UserError& error) {
    EXPECT_EQ(error.get_code(), ErrorCode::kOutputPath);
    EXPECT_THAT(error.what(), ::testing::Not(HasSubstr("--out")));
  }
}

}  // namespace
}  // namespace osgar::testing
