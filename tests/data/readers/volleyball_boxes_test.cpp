#include "base/process.h"
#include "support/datasets.h"

namespace osgar::data {
namespace {

using namespace osgar::testing;
namespace fs = std::filesystem;

std::vector<std::string> list_clip_labels(const Dataset& dataset) {
  std::vector<std::string> lines;
  for (const Clip& clip : dataset.clips)
    lines.push_back(fmt::format("{} {}", clip.id, dataset.classes[clip.label]));
  return lines;
}

/// Provides the annotations of a 720p training video, and of a 1080p test video.
class VolleyballBoxes : public ::testing::Test {
 protected:
  void SetUp() override {
    directory.create_file("videos/0/annotations.txt",
                          "200.jpg l-pass 600 300 30 90 digging\n"
                          "100.jpg r_set 30 60 15 45 setting 600 300 30 90 waiting\n");
    directory.create_file("videos/37/annotations.txt", "100.jpg l_set 600 300 30 90 setting\n");
  }

  /// Writes 20 frames of one player per element of `key_frame_lefts`, who moves 3 pixels a frame.
  void write_tracks(int video_id, int key_frame, const std::vector<int>& key_frame_lefts) {
    std::string text;
    for (int player_id = 0; const int key_frame_left : key_frame_lefts) {
      for (int offset = -10; offset < 10; ++offset) {
        const int left = key_frame_left + 3 * offset;
        text += fmt::format("{} {} 300 {} 390 {} 0 1 1 standing \n", player_id, left, left + 30,
                            key_frame + offset);
      }
      ++player_id;
    }
    directory.create_file(
        fmt::format("volleyball_tracking_annotation/{0}/{1}/{1}.txt", video_id, key_frame), text);
  }

  /// Writes labels that change clip 0/100 and omit 0/200, and returns their override.
  std::string write_corrected_labels() {
    directory.create_file("reannotations/0/annotations_corrected.txt", "100.jpg r-pass\n");
    directory.create_file("reannotations/37/annotations_corrected.txt", "100.jpg l_set\n");
    return "labels=" + (directory.get_path() / "reannotations").string();
  }

  Dataset read_boxes(const std::vector<std::string>& overrides = {},
                     const DatasetOptions& options = {}) {
    return read_dataset("volleyball-boxes", directory.get_path(), overrides, options);
  }

  std::string capture_error(const std::vector<std::string>& overrides = {}) {
    return capture_user_error([&] { read_boxes(overrides); });
  }

  TempDir directory;
};

TEST_F(VolleyballBoxes, ReadsKeyFrameBoxesAndActions) {
  const Dataset dataset = read_boxes();
  EXPECT_THAT(list_clip_labels(dataset),
              ElementsAre("0/100 r_set", "0/200 l_pass", "37/100 l_set"));
  EXPECT_EQ(dataset.layout, get_named_layout("box"));
  EXPECT_EQ(dataset.frame_count, 1);
  EXPECT_EQ(dataset.max_person_count, 12);
  EXPECT_THAT(list_test_videos(dataset), ElementsAre("37"));
  EXPECT_THAT(dataset.validation_videos, ElementsAre("0"));
  const std::vector<Track>& people = dataset.clips[0].people;
  ASSERT_EQ(people.size(), 2);
  EXPECT_EQ(people[0].keypoints, (Keypoints{{30, 60}, {45, 60}, {45, 105}, {30, 105}}));
  EXPECT_EQ(dataset.actions[people[0].action], "setting");
  EXPECT_EQ(dataset.actions[people[1].action], "waiting");
  EXPECT_THAT(list_test_videos(read_boxes({"protocol=olympic"})), ElementsAre("0"));
}

TEST_F(VolleyballBoxes, Scales1080pVideos) {
  const Dataset dataset = read_boxes();
  const Clip& clip = dataset.clips[2];
  EXPECT_EQ(clip.width, 1280);
  EXPECT_EQ(clip.height, 720);
  EXPECT_EQ(clip.people[0].keypoints, (Keypoints{{400, 200}, {420, 200}, {420, 260}, {400, 260}}));
  EXPECT_THAT(dataset.notes, ElementsAre(HasSubstr("There are no tracks"),
                                         HasSubstr("scaled by 2/3 to 1280x720: 1 (37)")));
}

TEST_F(VolleyballBoxes, MirrorsClassesAndCorners) {
  const Dataset dataset = read_boxes();
  for (int label = 0; label < 8; ++label)
    EXPECT_EQ(find_mirror_index(dataset.classes, label), (label + 4) % 8);
  EXPECT_THAT(dataset.layout.get_mirror_indices(), ElementsAre(1, 0, 3, 2));
}

TEST_F(VolleyballBoxes, UsesTracksOnlyIfAllClipsHaveThem) {
  const auto key_frame_summary = summarize_clips(read_boxes());
  write_tracks(0, 100, {600, 30});
  write_tracks(37, 100, {600});
  const Dataset partial_dataset = read_boxes();
  EXPECT_EQ(summarize_clips(partial_dataset), key_frame_summary);
  EXPECT_EQ(partial_dataset.notes[0],
            "Only 2 of 3 clips have tracks, so each clip has one frame: its key frame. Clips with "
            "no tracks: 1 (0/200).");

  write_tracks(0, 200, {600});
  const Dataset dataset = read_boxes({}, {.frame_count = 3});
  EXPECT_EQ(dataset.anchor_frame, 1);
  const Track& person = dataset.clips[0].people[0];
  EXPECT_THAT(get_trajectory(dataset, person, 0, 0), ElementsAre(597, 600, 603));
  EXPECT_EQ(dataset.actions[person.action], "waiting");  // the second player of the annotation
  EXPECT_THAT(get_trajectory(dataset, dataset.clips[2].people[0], 0, 0),
              ElementsAre(398, 400, 402));
  EXPECT_THAT(dataset.notes, ElementsAre(HasSubstr("1080p")));
  EXPECT_EQ(summarize_clips(read_boxes({}, {.frame_count = 1})), key_frame_summary);
}

TEST_F(VolleyballBoxes, FindsVideosFromAnyLevelBesideOtherDatasets) {
  const auto expected_summary = summarize_clips(read_boxes());
  write_corrected_labels();
  directory.create_file("cad/seq01/annotations.txt", "1\t10\t10\t5\t5\t2\t1\n");
  EXPECT_EQ(summarize_clips(read_boxes()), expected_summary);
  EXPECT_EQ(summarize_clips(read_dataset("volleyball-boxes", directory.get_path() / "videos")),
            expected_summary);
  EXPECT_THAT(capture_dataset_error("volleyball", directory.get_path()),
              HasSubstr("set data.format=volleyball-boxes"));
}

TEST_F(VolleyballBoxes, ReportsUnusableAnnotations) {
  directory.create_file("videos/0/annotations.txt",
                        "100.jpg r_set 0 0 0 0 standing 1 2 3 4 serving\n200.jpg r_set\n");
  const Dataset dataset = read_boxes();
  ASSERT_EQ(dataset.clips[0].people.size(), 1);
  EXPECT_EQ(dataset.clips[0].people[0].action, -1);
  EXPECT_THAT(
      dataset.notes,
      ::testing::Contains(HasSubstr("unrecognized person action, read as unlabeled: 1 (0/100)")));
  EXPECT_THAT(list_skipped_clip_messages(dataset),
              ElementsAre(HasSubstr("no visible person: 1 (0/200)")));
  directory.create_file("videos/0/annotations.txt", "100.jpg r_set 1 2 3 4 moving 5 6 -7 8 moving");
  EXPECT_THAT(capture_error(), HasSubstr("annotations.txt:1: the box of person 2 has a negative"));
  directory.create_file("videos/0/annotations.txt", "100.jpg r_set 1 2 3 4");
  EXPECT_THAT(capture_error(), HasSubstr("has 6 fields, starting with \"100.jpg\""));
}

TEST_F(VolleyballBoxes, AppliesCorrectedLabels) {
  const Dataset dataset = read_boxes({write_corrected_labels()});
  EXPECT_THAT(list_clip_labels(dataset), ElementsAre("0/100 r_pass", "37/100 l_set"));
  EXPECT_EQ(dataset.clips[0].people.size(), 2);
  EXPECT_THAT(dataset.notes, ::testing::IsSupersetOf({"Clips relabeled by data.labels: 1 (0/100).",
                                                      "Clips removed by data.labels: 1 (0/200)."}));
  EXPECT_EQ(summarize_clips(read_boxes({"labels=" + directory.get_path().string()})),
            summarize_clips(dataset));
}

TEST_F(VolleyballBoxes, AppliesCorrectedLabelsToKeypointsAndFrames) {
  const std::string labels_override = write_corrected_labels();
  directory.create_file("videos/0/annotations.txt", "1000.jpg r_set\n1001.jpg r_set\n");
  directory.create_file("reannotations/0/annotations_corrected.txt", "1000.jpg r-pass\n");
  for (const int key_frame : {1000, 1001}) {
    copy_fixture("volleyball/ramp.pkl",
                 directory.get_path() / fmt::format("joints/0/{}.pickle", key_frame));
    directory.create_file(fmt::format("videos/0/{0}/{0}.jpg", key_frame), "not decoded");
  }
  for (const InputModality modality : {InputModality::kKeypoints, InputModality::kFrames}) {
    const Dataset dataset = read_dataset("volleyball", directory.get_path(), {labels_override},
                                         {.frame_count = 1, .modality = modality});
    EXPECT_THAT(list_clip_labels(dataset), ElementsAre("0/1000 r_pass"));
  }
}

TEST_F(VolleyballBoxes, RejectsIncompleteCorrectedLabels) {
  EXPECT_THAT(capture_error({"labels=" + directory.get_path().string()}),
              HasSubstr("Set data.labels to the directory with <video>/annotations_corrected.txt"));
  const std::string labels_override = write_corrected_labels();
  fs::remove_all(directory.get_path() / "reannotations/37");
  EXPECT_THAT(capture_error({labels_override}), HasSubstr("has no 37/annotations_corrected.txt"));
  EXPECT_THAT(list_clip_labels(read_boxes({labels_override}, {.includes_test_clips = false})),
              ElementsAre("0/100 r_pass"));

  std::string text;
  for (int i = 100; i < 112; ++i) text += fmt::format("{}.jpg r_set 1 2 3 4 moving\n", i);
  directory.create_file("videos/0/annotations.txt", text);
  EXPECT_THAT(capture_error({labels_override}),
              HasSubstr("has no label for 11 of the video's 12 clips"));
}

/// Provides the real annotations, their corrections, and the tracks of three videos.
class RealVolleyballBoxes : public ::testing::Test {
 protected:
  void SetUp() override {
    OSGAR_REQUIRE_REAL_DATA();
    const fs::path archive_path = get_real_data_directory() / "volleyball.tar.xz";
    Process process({"tar", "-xf", archive_path, "-C", directory.get_path()},
                    directory.get_path() / "tar.log");
    ASSERT_EQ(process.wait(), 0);
  }

  TempDir directory;
  const fs::path root = directory.get_path() / "volleyball";
};

TEST_F(RealVolleyballBoxes, MatchesPickleClipByClip) {
  const Dataset dataset = read_dataset("volleyball-boxes", root);
  const Dataset expected_dataset = read_dataset(
      "pyskl", root / "key_frame_boxes.pkl",
      {"layout=box", "classes=r_set,r_spike,r_pass,r_winpoint,l_set,l_spike,l_pass,l_winpoint"},
      {.frame_count = 1});
  ASSERT_EQ(dataset.clips.size(), 4830);
  ASSERT_EQ(list_clip_labels(dataset), list_clip_labels(expected_dataset));
  EXPECT_THAT(dataset.notes, ElementsAre(HasSubstr("Only 305 of 4830"), HasSubstr("1280x720: 8")));
  for (size_t i = 0; const Clip& clip : dataset.clips) {
    const Clip& expected_clip = expected_dataset.clips[i++];
    ASSERT_EQ(clip.is_test, expected_clip.is_test) << clip.id;
    ASSERT_EQ(clip.people.size(), expected_clip.people.size()) << clip.id;
    for (size_t n = 0; const Track& person : clip.people) {
      const Keypoints& expected_corners = expected_clip.people[n++].keypoints;
      ASSERT_EQ(person.keypoints.size(), expected_corners.size()) << clip.id;
      for (size_t j = 0; j < expected_corners.size(); ++j) {
        ASSERT_NEAR(person.keypoints[j].x, expected_corners[j].x, 1e-3) << clip.id;
        ASSERT_NEAR(person.keypoints[j].y, expected_corners[j].y, 1e-3) << clip.id;
      }
    }
  }
}

TEST_F(RealVolleyballBoxes, AppliesCorrectedLabels) {
  const Dataset dataset =
      read_dataset("volleyball-boxes", root, {"labels=" + root.string()}, {.frame_count = 1});
  EXPECT_EQ(dataset.clips.size(), 4821);
  EXPECT_THAT(dataset.notes,
              ElementsAre(HasSubstr("1080p"), HasSubstr("relabeled by data.labels: 497"),
                          HasSubstr("removed by data.labels: 9")));
}

}  // namespace
}  // namespace osgar::data
