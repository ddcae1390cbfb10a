#include "io/pickle/writer.h"
#include "support/datasets.h"

namespace osgar::data {
namespace {

using namespace osgar::testing;
namespace fs = std::filesystem;

const fs::path kCadPath = get_fixture_path("readers/release/collective");
const std::string kLabelsOverride =
    "labels=" + get_fixture_path("readers/ActivityDataset").string();

std::vector<std::string> list_clip_classes(const Dataset& dataset, const std::string& video_name) {
  std::vector<std::string> class_names;
  for (const Clip& clip : dataset.clips) {
    if (clip.video_name == video_name) class_names.push_back(dataset.classes[clip.label]);
  }
  return class_names;
}

TEST(Cad, ReadsFiveClassesFromOriginalAnnotations) {
  const Dataset dataset = read_dataset("cad", kCadPath, {kLabelsOverride});
  ASSERT_EQ(dataset.clips.size(), 15);
  EXPECT_THAT(list_clip_classes(dataset, "5"),
              ElementsAre("crossing", "waiting", "queueing", "walking", "talking"));
  EXPECT_THAT(list_test_videos(dataset), ElementsAre("5", "15"));
  EXPECT_EQ(dataset.max_person_count, 13);
  EXPECT_EQ(dataset.clips[1].id, "1/11");
  EXPECT_EQ(dataset.actions[dataset.clips[1].people[0].action], "queueing");
  EXPECT_THAT(summarize_clips(dataset).front(), HasSubstr("720x480"));
  EXPECT_THAT(summarize_clips(dataset).back(), HasSubstr("800x450"));
}

TEST(Cad, ReadsFourClassesWithoutOriginalAnnotations) {
  // The parent also contains Volleyball's annotations.txt files, which are not CAD's.
  const Dataset dataset =
      read_dataset("cad", kCadPath.parent_path(), {}, {.unknown_classes = {"queueing"}});
  EXPECT_THAT(list_clip_classes(dataset, "5"),
              ElementsAre("moving", "waiting", "queueing", "moving", "talking"));
  const std::string error_message =
      capture_dataset_error("cad", kCadPath, {}, {.unknown_classes = {"Walking", "queueing"}});
  EXPECT_THAT(error_message, HasSubstr("merges crossing with walking"));
  EXPECT_THAT(error_message, HasSubstr("Set data.labels to"));
}

TEST(Cad, FindsLabelsUnderDataPath) {
  const auto expected_summary = summarize_clips(read_dataset("cad", kCadPath, {kLabelsOverride}));
  for (const char* labels_path : {"collective", "collective/videos", "collective/a/b", "sibling"}) {
    const TempDir directory;
    copy_fixture("release/collective", directory.get_path() / "collective");
    copy_fixture("ActivityDataset", directory.get_path() / labels_path);
    EXPECT_EQ(summarize_clips(read_dataset("cad", directory.get_path())), expected_summary)
        << labels_path;
  }
}

TEST(Cad, LabelsKeyFramesByMajorityVote) {
  TempDir directory;
  copy_fixture("release/collective/joints/1", directory.get_path() / "joints/1");
  std::string annotation_text;
  for (const auto& [frame_number, action_ids] : std::vector<std::pair<int, std::vector<int>>>{
           {1, {2, 5, 5}}, {2, {9}}, {11, {6, 3, 3, 6}}, {21, {1, 1, 4}}, {31, {1}}, {301, {2}}}) {
    for (const int action_id : action_ids)
      annotation_text += fmt::format("{:03} -5 0 9 9 {} 1\n", frame_number, action_id);
  }
  directory.create_file("seq01/annotations.txt", annotation_text);
  const Dataset dataset = read_dataset("cad", directory.get_path());
  EXPECT_THAT(list_clip_classes(dataset, "1"), ElementsAre("walking", "talking", "queueing"));
  EXPECT_THAT(list_skipped_clip_messages(dataset),
              ElementsAre(HasSubstr("no label: 2 (1/31, 1/41)")));
  EXPECT_THAT(dataset.notes, ElementsAre(HasSubstr("Five classes")));
}

TEST(Cad, ReadsLabelsFromRealSocialCad) {
  OSGAR_REQUIRE_REAL_DATA();
  const fs::path social_cad_path = get_real_data_directory() / "social-cad";
  const Dataset dataset = read_dataset("cad", kCadPath, {"labels=" + social_cad_path.string()});
  std::vector<std::string> expected_classes =
      list_clip_classes(read_dataset("social-cad", social_cad_path), "15");
  expected_classes.resize(5);
  EXPECT_EQ(list_clip_classes(dataset, "15"), expected_classes);
}

TEST(Cad, ReportsLabelsThatDifferFromRelease) {
  EXPECT_THAT(read_dataset("cad", kCadPath, {kLabelsOverride}).notes,
              ElementsAre(HasSubstr("Five classes")));
  // The release has moving, waiting, queueing, moving and talking. These actions change the last
  // two, and replace crossing with walking, which is no change after merging.
  std::string annotation_text;
  for (int frame_number = 1; const int action_id : {5, 3, 4, 3, 2})
    annotation_text += fmt::format("{} 0 0 9 9 {} 1 1 1\n",
                                   std::exchange(frame_number, frame_number + 10), action_id);
  for (const bool is_social_cad : {false, true}) {
    TempDir directory;
    copy_fixture("release/collective/joints/5", directory.get_path() / "joints/5");
    copy_fixture("release/collective/annotations.pkl", directory.get_path() / "annotations.pkl");
    directory.create_file(is_social_cad ? "5_annotations.txt" : "seq05/annotations.txt",
                          annotation_text);
    const Dataset dataset = read_dataset("cad", directory.get_path(), {"test_videos=5"});
    EXPECT_THAT(list_clip_classes(dataset, "5"),
                ElementsAre("walking", "waiting", "queueing", "waiting", "crossing"));
    EXPECT_THAT(dataset.notes.back(), HasSubstr("crossing with walking: 2 (5/31, 5/41)"));
    EXPECT_EQ(std::ranges::count(dataset.warnings, "cad_label_mismatch", &Warning::code),
              is_social_cad ? 1 : 0);

    directory.create_file("annotations.pkl", "truncated");
    const std::vector<std::string> notes = read_dataset("cad", directory.get_path()).notes;
    EXPECT_THAT(notes.back(), HasSubstr("not compared"));
    EXPECT_THAT(notes, ::testing::Each(::testing::Not(HasSubstr(directory.get_path().string()))));
  }
}

/// Writes the labels, actions and frames of clips 5/1 and 15/11, as COMPOSER's release has them.
void write_release_frames(TempDir& directory) {
  for (const char* name : {"annotations.pkl", "tracks_normalized_with_person_action_label.pkl"})
    copy_fixture(fs::path("release/collective") / name, directory.get_path() / name);
  for (int t = 0; t < 10; ++t) {
    directory.create_file(fmt::format("videos/5/1/frame{:04}.jpg", 1 + t), "image");
    directory.create_file(fmt::format("videos/15/11/frame{:04}.jpg", 11 + t), "image");
  }
}

TEST(Cad, ReadsFramesOfReleaseWithoutBoxes) {
  TempDir directory;
  write_release_frames(directory);
  const Dataset dataset = read_dataset("cad", directory.get_path(), {kLabelsOverride},
                                       {.modality = InputModality::kFrames});
  ASSERT_EQ(dataset.clips.size(), 2);
  EXPECT_THAT(list_clip_classes(dataset, "5"), ElementsAre("crossing"));
  EXPECT_EQ(dataset.clips[1].video_ref.path, directory.get_path() / "videos/15/11");
  EXPECT_EQ(dataset.clips[1].video_ref.frame_numbers.back(), 20);
  EXPECT_EQ(dataset.image_size.height, 480);
  EXPECT_THAT(capture_dataset_error("cad", directory.get_path(), {},
                                    {.modality = InputModality::kFramesAndBoxes}),
              HasSubstr("tracks_normalized.pkl: does not exist"));
}

TEST(Cad, ReadsTrackedBoxesOfRelease) {
  using io::PickleWriter;
  TempDir directory;
  write_release_frames(directory);
  std::vector<PickleWriter::Entry> frame_entries;
  for (int t = 0; t < 9; ++t) {  // the last frame has no boxes
    const std::vector<double> boxes = {0.5, t / 16.0, 1, 0.75, 0, 0, 0, 0};
    frame_entries.emplace_back(PickleWriter::make_integer(11 + t),
                               PickleWriter::make_array({2, 4}, boxes));
  }
  const PickleWriter::Entry clip_entries[] = {
      {PickleWriter::make_tuple({15, 11}), PickleWriter::make_dict(frame_entries)}};
  PickleWriter::make_dict(clip_entries).save(directory.get_path() / "tracks_normalized.pkl");

  const Dataset dataset =
      read_dataset("cad", directory.get_path(), {}, {.modality = InputModality::kFramesAndBoxes});
  ASSERT_EQ(dataset.clips.size(), 1);
  EXPECT_THAT(list_skipped_clip_messages(dataset),
              ::testing::Contains(HasSubstr("no visible person: 1 (5/1)")));
  ASSERT_EQ(dataset.clips[0].people.size(), 1);
  const Track& person = dataset.clips[0].people[0];
  EXPECT_EQ(dataset.actions.at(person.action), "waiting");
  EXPECT_THAT(get_trajectory(dataset, person, 0, 0),
              ElementsAre(0, 50, 100, 150, 200, 250, 300, 350, 400, -1));
  EXPECT_EQ(get_trajectory(dataset, person, 0, 1)[0], 225);  // sequence 15 is 800x450
}

TEST(Cad, RejectsMissingOrInvalidLabels) {
  TempDir directory;
  copy_fixture("release/collective/joints", directory.get_path() / "joints");
  EXPECT_THAT(capture_dataset_error("cad", directory.get_path()),
              HasSubstr("has clips but no labels"));
  EXPECT_THAT(capture_dataset_error("cad", kCadPath, {"labels=" + directory.get_path().string()}),
              HasSubstr("has no dataset. Set data.labels to"));
  directory.create_file("seq01/annotations.txt", "1 0 0 9 9 2\n");
  EXPECT_THAT(capture_dataset_error("cad", directory.get_path()),
              HasSubstr("joints/5: this video has no labels"));
  directory.create_file("seq01/annotations.txt", "1 0 0 9 9 2\n1 0 0 9 9 7\n");
  EXPECT_THAT(capture_dataset_error("cad", directory.get_path()),
              HasSubstr("annotations.txt:2: the action is 7"));
  directory.create_file("seq01/annotations.txt", "1 0 0 9\n");
  EXPECT_THAT(capture_dataset_error("cad", directory.get_path()),
              HasSubstr("annotations.txt:1: has 4 fields"));
}

}  // namespace
}  // namespace osgar::data
