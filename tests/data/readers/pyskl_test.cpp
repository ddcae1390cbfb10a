#include "support/datasets.h"

namespace osgar::data {
namespace {

using namespace osgar::testing;

std::filesystem::path get_pickle_path(const std::string& name) {
  return get_fixture_path("readers/pyskl/" + name + ".pkl");
}

TEST(Pyskl, ReadsClipsAndSamplesFrames) {
  const Dataset dataset = read_dataset("pyskl", get_pickle_path("valid"));
  EXPECT_THAT(dataset.classes, ElementsAre("1", "3"));
  EXPECT_THAT(summarize_clips(dataset),
              ElementsAre(HasSubstr("a/1 a 0 false 640x480"), HasSubstr("a/2 a 1 false"),
                          HasSubstr("b b 0 true")));
  EXPECT_THAT(get_trajectory(dataset, dataset.clips[2].people[1], 2, 1),
              ElementsAre(1, 3, 5, 7, 9, 11, 13, 15, 17, 19));
  EXPECT_THAT(get_trajectory(dataset, dataset.clips[2].people[1], 2, 0), ::testing::Each(13));
  EXPECT_EQ(dataset.clip_duration_seconds, std::nullopt);
}

TEST(Pyskl, MarksZeroScoreAndOriginJointsMissing) {
  const Dataset dataset = read_dataset("pyskl", get_pickle_path("valid"), {}, {.frame_count = 2});
  ASSERT_EQ(dataset.clips[0].people.size(), 1);
  EXPECT_THAT(get_trajectory(dataset, dataset.clips[0].people[0], 0, 1), ElementsAre(-1, 19));
  EXPECT_THAT(get_trajectory(dataset, dataset.clips[1].people[0], 0, 1), ElementsAre(-1, 4));
}

TEST(Pyskl, AppliesConfigKeys) {
  const Dataset dataset =
      read_dataset("pyskl", get_pickle_path("valid"),
                   {"classes=w,x,y,z", "train_split=test", "test_split=Train", "fps=38"},
                   {.includes_test_clips = false});
  ASSERT_EQ(dataset.clips.size(), 1);
  EXPECT_EQ(dataset.clips[0].id, "b");
  EXPECT_EQ(dataset.classes[dataset.clips[0].label], "x");
  EXPECT_EQ(dataset.clip_duration_seconds, 0.5);
}

TEST(Pyskl, ParsesVideoNameWithAnyPathSeparator) {
  EXPECT_THAT(read_dataset("pyskl", get_pickle_path("windows")).clips,
              ::testing::Each(::testing::Field(&Clip::video_name, "a")));
}

TEST(Pyskl, ValidationDoesNotRequireTestSplit) {
  EXPECT_EQ(read_dataset("pyskl", get_pickle_path("train_only"), {}, {.includes_test_clips = false})
                .clips.size(),
            1);
  EXPECT_THAT(capture_dataset_error("pyskl", get_pickle_path("train_only")),
              HasSubstr("has no \"test\""));
}

TEST(Pyskl, ReportsSkippedClips) {
  const Dataset dataset = read_dataset("pyskl", get_pickle_path("unmatched_ids"));
  EXPECT_THAT(dataset.notes, ElementsAre(HasSubstr("neither split: 1 (c)")));
  EXPECT_THAT(
      list_skipped_clip_messages(dataset),
      ElementsAre(HasSubstr("no annotation: 1 (e)"), HasSubstr("no visible person: 1 (d)")));
}

TEST(Pyskl, ReadsEveryClipIfUnlabeled) {
  const Dataset dataset =
      read_dataset("pyskl", get_pickle_path("missing_splits"), {}, {.is_unlabeled = true});
  EXPECT_THAT(dataset.classes, ElementsAre("unlabeled"));
  EXPECT_THAT(summarize_clips(dataset),
              ElementsAre(HasSubstr("a/1 a 0 false"), HasSubstr("a/2 a 0 false"),
                          HasSubstr("b b 0 false")));
}

TEST(Pyskl, RejectsKeysInconsistentWithFile) {
  const auto capture_override_error = [](const std::string& config_override) {
    return capture_dataset_error("pyskl", get_pickle_path("valid"), {config_override});
  };
  EXPECT_THAT(capture_override_error("test_split=val"),
              HasSubstr("Set data.test_split. Choose from: train, test"));
  EXPECT_THAT(capture_override_error("classes=a,b"),
              HasSubstr(R"(["annotations"][1]["label"] is 3)"));
  EXPECT_THAT(capture_override_error("classes=a,A"), HasSubstr("twice"));
  EXPECT_THAT(capture_override_error("layout=box"), HasSubstr("must be (people, frames, 4, 2)"));
}

TEST(Pyskl, RejectsInvalidFiles) {
  EXPECT_THAT(capture_dataset_error("pyskl", get_pickle_path("missing_splits")),
              HasSubstr("has no splits"));
  EXPECT_THAT(capture_dataset_error("pyskl", get_pickle_path("overlapping_splits")),
              HasSubstr("\"a/1\" in both"));
  EXPECT_THAT(capture_dataset_error("pyskl", get_pickle_path("duplicate_ids")),
              HasSubstr("two clips named \"b\""));
  EXPECT_THAT(capture_dataset_error("pyskl", get_pickle_path("three_d")),
              HasSubstr("has shape (1, 5, 17, 3)"));
  EXPECT_THAT(capture_dataset_error("pyskl", get_pickle_path("invalid_score_shape")),
              HasSubstr("has shape (2, 17)"));
  EXPECT_THAT(capture_dataset_error("pyskl", get_pickle_path("no_size")),
              HasSubstr("(height, width)"));
}

TEST(Pyskl, MatchesRealFootballClipCounts) {
  OSGAR_REQUIRE_REAL_DATA();
  const Dataset dataset = read_dataset("pyskl", get_real_data_directory() / "football",
                                       {"layout={joints: [position, facing]}", "fps=5"});
  EXPECT_EQ(dataset.clips.size(), 1752);
  EXPECT_THAT(count_open_set_clips(dataset, {"2", "6"}), ElementsAre(1182, 300, 59));
  EXPECT_THAT(count_open_set_clips(dataset, {"0", "7"}), ElementsAre(1094, 285, 74));
  EXPECT_EQ(dataset.clip_duration_seconds, 2);
}

}  // namespace
}  // namespace osgar::data
