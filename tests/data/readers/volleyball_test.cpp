#include "base/file_io.h"
#include "support/datasets.h"

namespace osgar::data {
namespace {

using namespace osgar::testing;
namespace fs = std::filesystem;

const fs::path kVolleyballPath = get_fixture_path("readers/release/volleyball");
constexpr std::string_view kActionFile = "tracks_normalized_with_person_action_label.pkl";

TEST(Volleyball, ReadsComposerRelease) {
  const Dataset dataset = read_dataset("volleyball", kVolleyballPath);
  ASSERT_EQ(dataset.clips.size(), 10);
  EXPECT_EQ(dataset.layout, get_named_layout("coco17"));
  EXPECT_EQ(dataset.max_person_count, 12);
  EXPECT_THAT(list_test_videos(dataset), ElementsAre("4", "37"));
  EXPECT_THAT(dataset.validation_videos, ElementsAre("0", "2"));
  const Clip& clip = dataset.clips[3];
  EXPECT_EQ(clip.id, "1/1050");
  EXPECT_EQ(dataset.classes[clip.label], "r_pass");
  EXPECT_EQ(clip.width, 1280);
  EXPECT_EQ(clip.height, 720);
}

TEST(Volleyball, AppliesProtocolOrConfiguredTestVideos) {
  const Dataset olympic_dataset = read_dataset("volleyball", kVolleyballPath, {"protocol=olympic"});
  EXPECT_THAT(list_test_videos(olympic_dataset), ElementsAre("0", "4"));
  EXPECT_THAT(olympic_dataset.validation_videos, IsEmpty());
  const Dataset custom_dataset = read_dataset("volleyball", kVolleyballPath, {"test_videos=01,2"});
  EXPECT_THAT(list_test_videos(custom_dataset), ElementsAre("1", "2"));
  EXPECT_THAT(custom_dataset.validation_videos, ElementsAre("0"));
  EXPECT_THAT(capture_dataset_error("volleyball", kVolleyballPath, {"test_videos=3"}),
              HasSubstr("data.test_videos has \"3\", which is not a video"));
}

TEST(Volleyball, FindsReleaseFromParentOrSubdirectory) {
  const auto expected_summary = summarize_clips(read_dataset("volleyball", kVolleyballPath));
  for (const fs::path& path :
       {kVolleyballPath.parent_path(), kVolleyballPath / "joints", kVolleyballPath / "videos/"}) {
    EXPECT_EQ(summarize_clips(read_dataset("volleyball", path)), expected_summary) << path;
  }
  TempDir directory;
  copy_fixture("release/volleyball", directory.get_path() / "my données/volleyball");
  for (const char* unrelated_file : {"joints/.DS_Store", "joints/README", "joints/1/._1000.pickle",
                                     "joints/1/notes.txt", "videos/README.md"}) {
    directory.create_file(fs::path("my données/volleyball") / unrelated_file, "unrelated");
  }
  directory.create_file("__MACOSX/volleyball/joints/1/._1000.pickle", "unrelated");
  EXPECT_EQ(summarize_clips(read_dataset("volleyball", directory.get_path())), expected_summary);
  copy_fixture("release/volleyball", directory.get_path() / "copy/volleyball");
  EXPECT_THAT(capture_dataset_error("volleyball", directory.get_path()),
              HasSubstr("Set data.path to one of them"));
}

TEST(Volleyball, ScalesNative1080pVideosAndAddsNote) {
  const Dataset resized_dataset = read_dataset("volleyball", kVolleyballPath);
  const fs::path native_path = get_fixture_path("readers/native");
  const Dataset native_dataset = read_dataset("volleyball", native_path);
  for (size_t i = 0; i < resized_dataset.clips.size(); ++i) {
    const Keypoints& expected_keypoints = resized_dataset.clips[i].people[0].keypoints;
    ASSERT_EQ(native_dataset.clips[i].people[0].keypoints.size(), expected_keypoints.size());
    for (size_t j = 0; const auto [x, y] : native_dataset.clips[i].people[0].keypoints) {
      EXPECT_NEAR(x, expected_keypoints[j].x, 1e-3);
      EXPECT_NEAR(y, expected_keypoints[j].y, 1e-3);
      ++j;
    }
  }
  EXPECT_THAT(
      resized_dataset.notes,
      ElementsAre("Video 2 (1080p): 0.0% of its joints are far outside 1280x720; not scaled.",
                  HasSubstr("Video 37")));
  EXPECT_THAT(native_dataset.notes,
              ElementsAre(HasSubstr("scaled by 2/3"), HasSubstr("scaled by 2/3")));
  EXPECT_THAT(read_dataset("volleyball", native_path, {"coordinates_1080p=720p"}).notes,
              ::testing::Each(HasSubstr("not scaled, as set by data.coordinates_1080p")));
}

TEST(Volleyball, DoesNotOpenExcludedTestFiles) {
  TempDir directory;
  copy_fixture("release/volleyball", directory.get_path());
  directory.create_file("joints/4/1000.pickle", "corrupt");
  directory.create_file("videos/37/annotations.txt", "corrupt");
  const Dataset dataset =
      read_dataset("volleyball", directory.get_path(), {}, {.includes_test_clips = false});
  EXPECT_EQ(dataset.clips.size(), 6);
  EXPECT_THAT(dataset.notes, ElementsAre(HasSubstr("Video 2")));
}

TEST(Volleyball, ReportsSkippedClipsOfPartialRelease) {
  const TempDir directory;
  const fs::path& release_path = directory.get_path();
  copy_fixture("release/volleyball", release_path);
  fs::remove_all(release_path / "joints/2");
  fs::remove_all(release_path / "joints/37");
  fs::rename(release_path / "joints/1/1050.pickle", release_path / "joints/1/7.pickle");
  copy_fixture("volleyball/no_people.pkl", release_path / "joints/0/1000.pickle");
  const Dataset dataset = read_dataset("volleyball", release_path);
  EXPECT_EQ(dataset.clips.size(), 4);
  EXPECT_THAT(
      list_skipped_clip_messages(dataset),
      ElementsAre(HasSubstr("no directory in joints/: 2 (2, 37)"),
                  HasSubstr("no file in joints/: 1 (1/1050)"), HasSubstr("no label: 1 (1/7)"),
                  HasSubstr("no visible person: 1 (0/1000)")));
  fs::remove(release_path / "videos/4/annotations.txt");
  EXPECT_THAT(capture_dataset_error("volleyball", release_path),
              HasSubstr("joints/4: this video has no labels"));
}

/// Provides a release that contains only clip 1000 of one video.
class VolleyballClip : public ::testing::Test {
 protected:
  const fs::path& write_release(const std::string& fixture_name,
                                std::string_view annotation_text = "1000.jpg r_set\n",
                                const std::string& video_name = "1") {
    copy_fixture("volleyball/" + fixture_name + ".pkl",
                 directory.get_path() / "joints" / video_name / "1000.pickle");
    directory.create_file("videos/" + video_name + "/annotations.txt", annotation_text);
    return directory.get_path();
  }

  std::string capture_error(const std::string& fixture_name,
                            std::string_view annotation_text = "1000.jpg r_set\n") {
    return capture_dataset_error("volleyball", write_release(fixture_name, annotation_text));
  }

  TempDir directory;
};

TEST_F(VolleyballClip, SamplesFramesAroundKeyFrame) {
  const Dataset dataset = read_dataset("volleyball", write_release("ramp"));
  const Track& person = dataset.clips[0].people[1];
  EXPECT_THAT(get_trajectory(dataset, person, 16, 0), ::testing::Each(27));
  EXPECT_THAT(get_trajectory(dataset, person, 16, 1),
              ElementsAre(6, 7, 8, 9, 10, 11, 12, 13, 14, 15));
  EXPECT_THAT(dataset.actions, IsEmpty());
  EXPECT_EQ(summarize_clips(read_dataset("volleyball", write_release("text_keys"))),
            summarize_clips(dataset));
  const Dataset short_dataset =
      read_dataset("volleyball", directory.get_path(), {}, {.frame_count = 3});
  EXPECT_THAT(get_trajectory(short_dataset, short_dataset.clips[0].people[0], 0, 1),
              ElementsAre(10, 11, 12));
  EXPECT_THAT(capture_dataset_error("volleyball", directory.get_path(), {}, {.frame_count = 21}),
              HasSubstr("has 20"));
}

TEST_F(VolleyballClip, MarksMissingJointsAndAlignsActions) {
  copy_fixture("volleyball/actions.pkl", directory.get_path() / kActionFile);
  const Dataset dataset = read_dataset("volleyball", write_release("gaps"));
  const std::vector<Track>& people = dataset.clips[0].people;
  ASSERT_EQ(people.size(), 2);
  EXPECT_THAT(get_trajectory(dataset, people[0], 0, 0),
              ElementsAre(1, -1, -1, -1, -1, 1, 1, 1, 1, 1));
  EXPECT_THAT(get_trajectory(dataset, people[1], 0, 0),
              ElementsAre(21, -1, -1, 21, 21, 21, 21, 21, 21, 21));
  EXPECT_EQ(dataset.actions[people[0].action], "waiting");
  EXPECT_EQ(people[1].action, -1);
  EXPECT_THAT(dataset.notes, ElementsAre(HasSubstr("a missing frame")));
  copy_fixture("volleyball/invalid_actions.pkl", directory.get_path() / kActionFile);
  EXPECT_THAT(capture_dataset_error("volleyball", directory.get_path()),
              HasSubstr("[(1, 1000)][1000] must contain one"));
}

TEST_F(VolleyballClip, DoesNotScaleForJointsSlightlyOutOfFrame) {
  const Dataset dataset =
      read_dataset("volleyball", write_release("near_frame_boundary", "1000.jpg r_set", "2"));
  EXPECT_EQ(dataset.clips[0].people[0].keypoints[0].x, 1291);
  const Dataset scaled_dataset =
      read_dataset("volleyball", directory.get_path(), {"coordinates_1080p=1080p"});
  EXPECT_FLOAT_EQ(scaled_dataset.clips[0].people[0].keypoints[0].x, 1291.0F / 1.5F);
}

TEST_F(VolleyballClip, RejectsInvalidKeypoints) {
  EXPECT_THAT(capture_error("invalid_joint_count"),
              HasSubstr("1000.pickle: [995] has shape (12, 18, 3)"));
  EXPECT_THAT(capture_error("mismatched_frames"), HasSubstr("none of 995 to 1004"));
  EXPECT_THAT(capture_error("too_many_people"), HasSubstr("at most 256 people"));
  EXPECT_THAT(capture_error("huge_coordinates"), HasSubstr("beyond its 1280x720 frame"));
  EXPECT_THAT(capture_error("no_people"), HasSubstr("no usable clip"));
  fs::resize_file(write_release("ramp") / "joints/1/1000.pickle", 5000);
  EXPECT_THAT(capture_dataset_error("volleyball", directory.get_path()),
              HasSubstr("1000.pickle: cannot be read"));
  copy_fixture("volleyball/ramp.pkl", write_release("ramp") / "joints/1/1000.pkl");
  EXPECT_THAT(capture_dataset_error("volleyball", directory.get_path()),
              HasSubstr("two clips named \"1/1000\""));
}

TEST_F(VolleyballClip, ReadsIrregularAndRejectsInvalidAnnotations) {
  write_release("ramp", "\r\n1000.JPG\tL-Pass\t1 2 3 4 moving \r\n");
  EXPECT_EQ(read_dataset("volleyball", directory.get_path()).clips[0].label, 6);
  EXPECT_THAT(capture_error("ramp", "1000.jpg r_spke\n"),
              HasSubstr("annotations.txt:1: \"r_spke\" is not a class. Did you mean \"r_spike\"?"));
  EXPECT_THAT(capture_error("ramp", "1000.jpg r_set 1 2 3"),
              HasSubstr("annotations.txt:1: must be"));
  EXPECT_THAT(capture_error("ramp", "1000.jpg r_set\n1000.jpg l_set\n"),
              HasSubstr("annotations.txt:2: duplicates clip 1000"));
}

TEST_F(VolleyballClip, RejectsTruncatedAnnotations) {
  EXPECT_THAT(capture_error("ramp", "1000.jpg r_set 1 2 3 4 waiti"),
              HasSubstr("annotations.txt:1: ends in \"waiti\""));
  write_release("ramp");
  for (int i = 1; i <= 11; ++i) directory.create_file(fmt::format("joints/1/{}.pickle", i), "");
  EXPECT_THAT(capture_dataset_error("volleyball", directory.get_path()),
              HasSubstr("no label for 11 files"));
}

TEST_F(VolleyballClip, ReadsRealAnnotations) {
  OSGAR_REQUIRE_REAL_DATA();
  for (const std::string video_name : {"7", "10"}) {
    const fs::path annotations_path =
        get_real_data_directory() / "volleyball-sample/videos" / video_name / "annotations.txt";
    write_release("ramp", read_file(annotations_path) + "\n1000.jpg r_set\n", video_name);
  }
  EXPECT_THAT(list_skipped_clip_messages(read_dataset("volleyball", directory.get_path())),
              ElementsAre(HasSubstr("with a label but no file in joints/: 209 (")));
}

}  // namespace
}  // namespace osgar::data
