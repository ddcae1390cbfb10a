#include "report/split_report.h"

#include <nlohmann/json.hpp>

#include "base/file_io.h"
#include "support/files.h"

namespace osgar::testing {
namespace {

using namespace data;
using nlohmann::json;

Dataset make_small_dataset() {
  const Track partial_track{.keypoints = {{10, 20}, kMissingPoint}};
  const Track wide_track{.keypoints = {{-5, 700}, {1900, 30}}};
  return {.layout = {.joints = {"head", "foot"}},
          .frame_count = 1,
          .classes = {"set", "pass", "spike", "block"},
          .clips = {{"a", "9", 0, false, 1280, 720, {partial_track}},
                    {"b", "9", 1, false, 1280, 720, {partial_track, wide_track}},
                    {"c", "9", 2, false, 1280, 720, {partial_track}},
                    {"d", "10", 0, false, 640, 480, {partial_track}},
                    {"e", "11", 1, true, 640, 480, {partial_track}},
                    {"f", "11", 2, true, 720, 480, {partial_track}}},
          .notes = {"Video 9 was rescaled."},
          .is_synthetic = true};
}

TEST(SplitReport, ShowsClassesVideosAndNotes) {
  const Dataset dataset = make_small_dataset();
  EXPECT_EQ(report::format_split_text(dataset, make_split(dataset, {.unknown_classes = {"spike"}})),
            R"(This data is synthetic.
6 clips from 3 videos, with 1 frames and 2 joints.
People per clip: 1..2, mean 1.2.
Training clips: 3. Evaluated test clips: 1 known, 1 unknown.
Validation videos are trained on, unless split.evaluate_on is validation.

class     role  train  test  unused
-----  -------  -----  ----  ------
set      known      2     0       0
pass     known      1     1       0
spike  unknown      0     1       1
block   absent      0     0       0
(all)               3     2       1

video        role  train  known  unknown  unused  people         frame         x        y
-----  ----------  -----  -----  -------  ------  ------  ------------  --------  -------
9           train      2      0        0       1    1..2      1280x720  -5..1900  20..700
10     validation      1      0        0       0       1       640x480        10       20
11           test      0      1        1       0       1  640..720x480        10       20

Notes:
- Video 9 was rescaled.
)");
}

TEST(SplitReport, FormatsJson) {
  Dataset dataset = make_small_dataset();
  dataset.notes.emplace_back("caf\xe9 is not UTF-8");
  const Split split = make_split(
      dataset, {.unknown_classes = {"spike"}, .evaluate_on = EvaluationSubset::kValidation});
  const json report_json = json::parse(report::format_split_json(dataset, split));
  EXPECT_EQ(report_json["train"], 2);
  EXPECT_EQ(report_json["test_known"], 1);
  EXPECT_EQ(report_json["test_unknown"], 0);
  EXPECT_EQ(report_json["unused"], 3);
  EXPECT_EQ(report_json["evaluate_on"], "validation");
  EXPECT_EQ(report_json["classes"][2]["role"], "unknown");
  EXPECT_EQ(report_json["videos"][0]["x"], json({-5, 1900}));
  EXPECT_EQ(report_json["videos"][1]["role"], "validation");
}

TEST(SplitReport, WritesClipLists) {
  const Dataset dataset = make_small_dataset();
  const TempDir directory;
  const std::filesystem::path output_directory = directory.get_path() / "lists";
  report::write_clip_lists(dataset, make_split(dataset, {.unknown_classes = {"spike"}}),
                           output_directory);
  EXPECT_EQ(read_file(output_directory / "train.txt"), "a\nb\nd\n");
  EXPECT_EQ(read_file(output_directory / "test_known.txt"), "e\n");
  EXPECT_EQ(read_file(output_directory / "test_unknown.txt"), "f\n");
}

}  // namespace
}  // namespace osgar::testing
