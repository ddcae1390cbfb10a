#include <fmt/ranges.h>

#include "support/datasets.h"

namespace osgar::data {
namespace {

using namespace osgar::testing;

Dataset read_annotation_lines(const std::vector<std::string>& lines) {
  TempDir directory;
  directory.create_file("social_CAD/1_annotations.txt", fmt::to_string(fmt::join(lines, "\r\n")));
  return read_dataset("social-cad", directory.get_path());
}

// frame, x1, y1, x2, y2, action, activity, track, group
const std::vector<std::string> kAnnotationLines = {
    "1  100 20 130 80  5 4 1 7", "1  300 20 330 80 1 4 2 3", "1 500 20 530 80 5 4 3 7",
    "11 110 20 140 100 5 4 1 7", "11 400 20 430 80 5 4 3 7", "11 520 20 550 80 5 4 3 7"};

TEST(SocialCad, InterpolatesBoxesBetweenKeyFrames) {
  const Dataset dataset = read_annotation_lines(kAnnotationLines);
  ASSERT_EQ(dataset.clips.size(), 2);
  const std::vector<Track>& people = dataset.clips[0].people;
  const auto expect_linear_motion = [&](const Track& person, int64_t joint_index, int64_t axis,
                                        float start, float step) {
    const std::vector<float> trajectory = get_trajectory(dataset, person, joint_index, axis);
    for (int t = 0; t < 10; ++t)
      EXPECT_FLOAT_EQ(trajectory[t], start + step * static_cast<float>(t));
  };
  EXPECT_THAT(TrackView(people[1].keypoints, 4)[0],
              ElementsAre(Point2f{100, 20}, Point2f{130, 20}, Point2f{130, 80}, Point2f{100, 80}));
  expect_linear_motion(people[1], 0, 0, 100, 1);                   // toward the next box
  expect_linear_motion(people[1], 2, 1, 80, 2);                    // the next box is taller
  expect_linear_motion(people[0], 0, 0, 300, 0);                   // no other box
  expect_linear_motion(people[2], 0, 0, 500, 2);                   // duplicate id: the nearer box
  expect_linear_motion(dataset.clips[1].people[0], 0, 0, 110, 1);  // extrapolated
}

TEST(SocialCad, ReadsPersonActions) {
  const Dataset dataset = read_annotation_lines(kAnnotationLines);
  const std::vector<Track>& people = dataset.clips[0].people;
  EXPECT_EQ(people[0].action, -1);
  EXPECT_EQ(dataset.actions[people[1].action], "walking");
}

TEST(SocialCad, IsInvariantToLineOrder) {
  EXPECT_EQ(
      summarize_clips(read_annotation_lines({kAnnotationLines.rbegin(), kAnnotationLines.rend()})),
      summarize_clips(read_annotation_lines(kAnnotationLines)));
}

TEST(SocialCad, RejectsInvalidFiles) {
  EXPECT_THAT(capture_user_error([] { read_annotation_lines({kAnnotationLines[0], "11 110 20"}); }),
              HasSubstr("1_annotations.txt:2: has 3 fields"));
  EXPECT_THAT(capture_user_error([] {
                read_annotation_lines(std::vector(kMaxPersonCount + 1, kAnnotationLines[0]));
              }),
              HasSubstr("limit of 256 people"));
  TempDir directory;
  directory.create_file("45_annotations.txt", kAnnotationLines[0]);
  EXPECT_THAT(capture_dataset_error("social-cad", directory.get_path()),
              HasSubstr("CAD's are 1 to 44"));
  directory.create_file("045_annotations.txt", kAnnotationLines[0]);
  EXPECT_THAT(capture_dataset_error("social-cad", directory.get_path()),
              HasSubstr("are both video 45"));
}

TEST(SocialCad, MatchesRealDatasetClipCounts) {
  OSGAR_REQUIRE_REAL_DATA();
  const Dataset dataset = read_dataset("social-cad", get_real_data_directory() / "social-cad");
  std::vector<int> clip_counts_by_video(44);
  std::vector<int> clip_counts_by_subset_and_class(10);
  std::map<size_t, int> clip_counts_by_person_count;
  for (const Clip& clip : dataset.clips) {
    ++clip_counts_by_video[std::stoi(clip.video_name) - 1];
    ++clip_counts_by_subset_and_class[(clip.is_test ? 5 : 0) + clip.label];
    ++clip_counts_by_person_count[clip.people.size()];
  }
  EXPECT_EQ(dataset.clips.size(), 2511);
  EXPECT_EQ(clip_counts_by_video,
            (std::vector{30,  33, 19, 25, 53, 31, 96, 20, 35, 30, 181, 108, 85, 72, 46,
                         102, 90, 60, 20, 34, 36, 36, 31, 32, 61, 73,  180, 47, 63, 35,
                         69,  19, 19, 39, 70, 91, 99, 65, 51, 40, 70,  42,  41, 32}));
  EXPECT_THAT(clip_counts_by_subset_and_class,
              ElementsAre(403, 323, 411, 342, 267, 135, 135, 91, 223, 181));
  EXPECT_EQ(clip_counts_by_person_count[1], 71);
  EXPECT_EQ(clip_counts_by_person_count[2], 160);
  EXPECT_THAT(count_open_set_clips(dataset, {"walking", "queueing"}), ElementsAre(993, 451, 314));
  EXPECT_THAT(dataset.notes, ElementsAre(HasSubstr(": 36 (")));
}

}  // namespace
}  // namespace osgar::data
