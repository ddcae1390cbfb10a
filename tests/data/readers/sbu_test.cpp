#include "support/datasets.h"

namespace osgar::data {
namespace {

using namespace osgar::testing;

/// Formats all joints of person 0 at (frame_number / 64, 0.5) and of person 1 at (0.25, 1.25).
std::string format_skeleton_line(int frame_number) {
  std::string text = std::to_string(frame_number);
  for (int j = 0; j < 15; ++j) text += fmt::format(",{},0.5,2", frame_number / 64.0);
  for (int j = 0; j < 15; ++j) text += ",0.25,1.25,2";
  return text + "\r\n";
}

TEST(Sbu, SortsSamplesAndScalesFrames) {
  TempDir directory;
  directory.create_file("s01s03/s01s03/05/002/skeleton_pos.txt",
                        format_skeleton_line(9) + format_skeleton_line(10) +
                            format_skeleton_line(8) + format_skeleton_line(7) +
                            format_skeleton_line(11));
  directory.create_file("s01s02/01/001/skeleton_pos.txt", "a test clip, which is not opened");
  directory.create_file("s01s03/s01s03/05/Thumbs.db", "unrelated");
  const Dataset dataset = read_dataset("sbu", directory.get_path(), {},
                                       {.frame_count = 3, .includes_test_clips = false});
  ASSERT_EQ(dataset.clips.size(), 1);
  const Clip& clip = dataset.clips[0];
  EXPECT_EQ(clip.id, "s01s03/05/002");
  EXPECT_EQ(dataset.clip_frame_count, 5);
  EXPECT_EQ(dataset.classes[clip.label], "shaking_hands");
  EXPECT_THAT(get_trajectory(dataset, clip.people[0], 14, 0), ElementsAre(70, 90, 110));
  EXPECT_THAT(get_trajectory(dataset, clip.people[1], 0, 1), ElementsAre(600, 600, 600));
}

TEST(Sbu, RejectsInvalidFiles) {
  const auto capture_file_error = [](const std::string& relative_path, const std::string& text) {
    TempDir directory;
    directory.create_file("s01s03/" + relative_path, text);
    return capture_dataset_error("sbu", directory.get_path());
  };
  const std::string relative_path = "01/001/skeleton_pos.txt";
  EXPECT_THAT(capture_file_error(relative_path, format_skeleton_line(1) + "2,0.5"),
              HasSubstr("pos.txt:2: has 2 fields"));
  EXPECT_THAT(capture_file_error(relative_path, format_skeleton_line(1) + format_skeleton_line(1)),
              HasSubstr("pos.txt:2: duplicates frame 1"));
  EXPECT_THAT(capture_file_error(relative_path, format_skeleton_line(1) + format_skeleton_line(3)),
              HasSubstr("pos.txt: has a gap"));
  EXPECT_THAT(capture_file_error("01/001/rgb.png", ""),
              HasSubstr("skeleton_pos.txt: cannot be read"));
  EXPECT_THAT(capture_file_error("09/001/skeleton_pos.txt", format_skeleton_line(1)),
              HasSubstr("classes are 01 to 08"));
  EXPECT_THAT(capture_file_error("README", ""), HasSubstr("Pairs with no clips: 1 (s01s03)"));
}

TEST(Sbu, MatchesRealDatasetClipCounts) {
  OSGAR_REQUIRE_REAL_DATA();
  const Dataset dataset = read_dataset("sbu", get_real_data_directory() / "sbu");
  EXPECT_EQ(dataset.clips.size(), 282);
  EXPECT_THAT(count_open_set_clips(dataset, {"shaking_hands", "punching"}),
              ElementsAre(140, 86, 21));
  EXPECT_THAT(count_open_set_clips(dataset, {"pushing", "exchanging"}), ElementsAre(126, 76, 31));
  EXPECT_THAT(dataset.notes, IsEmpty());
  EXPECT_THAT(list_test_videos(
                  read_dataset("sbu", get_real_data_directory() / "sbu", {"test_videos=S07S01"})),
              ElementsAre("s07s01"));
}

}  // namespace
}  // namespace osgar::data
