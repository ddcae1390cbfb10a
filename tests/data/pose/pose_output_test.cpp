#include "osgar/data/readers/pose_output.h"

#include <fmt/ranges.h>

#include <nlohmann/json.hpp>
#include <random>

#include "data/pose/frame_names.h"
#include "support/files.h"

namespace osgar::data {
namespace {

using namespace osgar::testing;
using nlohmann::json;
using ::testing::Contains;
using ::testing::Field;
using ::testing::IsEmpty;

constexpr FrameSize kPoseFrameSize = {1024, 512};  // powers of two, so normalization is exact

/// Returns poses with random joints, some of them missing, in the frames 1 to `frame_count`.
std::deque<Pose> sample_random_poses(std::mt19937& generator, int64_t frame_count) {
  std::deque<Pose> poses;
  for (int64_t frame_number = 1; frame_number <= frame_count; ++frame_number) {
    for (int64_t track_id = 1 + static_cast<int64_t>(generator() % 3); track_id > 0; --track_id) {
      Keypoints keypoints(17);
      for (Point2f& point : keypoints) {
        point = {static_cast<float>(10 + generator() % 4000) / 4,
                 static_cast<float>(10 + generator() % 2000) / 4};
        if (generator() % 8 == 0) point = kMissingPoint;
      }
      poses.push_back({frame_number, track_id, std::move(keypoints)});
    }
  }
  return poses;
}

std::vector<std::string> format_poses(const std::deque<Pose>& poses) {
  std::vector<std::string> lines;
  for (const Pose& pose : poses) {
    lines.push_back(fmt::format("{} {}", pose.frame_number, pose.track_id));
    for (const auto [x, y] : pose.keypoints) lines.back() += fmt::format(" {},{}", x, y);
  }
  std::ranges::sort(lines);
  return lines;
}

/// Returns (x, y, confidence) divided by `size`. A missing joint has a low confidence.
std::array<double, 3> encode_joint(Point2f point, FrameSize size = {1, 1}) {
  if (point.is_missing()) return {0.5, 0.5, 0.003};
  return {point.x / size.width, point.y / size.height, 0.9};
}

json make_coco_result(const Pose& pose) {
  json values = json::array();
  for (const Point2f point : pose.keypoints) {
    for (const double value : encode_joint(point)) values.push_back(value);
  }
  return {{"image_id", pose.frame_number}, {"track_id", pose.track_id}, {"keypoints", values}};
}

class PoseOutput : public ::testing::Test {
 protected:
  static PoseSequence read_path(const std::filesystem::path& path, const PoseOptions& options = {},
                                std::string_view layout = "coco17") {
    return read_pose_output(path, get_named_layout(layout), kPoseFrameSize, options);
  }

  PoseSequence read_json(const json& content, const PoseOptions& options = {}) {
    return read_path(directory.create_file("poses.json", content.dump()), options);
  }

  /// Returns `poses` as COCO results, after `edit` was applied to each.
  json make_results(const std::function<void(json&)>& edit = [](json&) {}) const {
    json results = json::array();
    for (const Pose& pose : poses) edit(results.emplace_back(make_coco_result(pose)));
    return results;
  }

  /// Checks that `write_poses` round-trips random poses.
  void expect_round_trip(const std::function<PoseSequence()>& write_poses) {
    for (int iteration = 0; iteration < 8; ++iteration) {
      poses = sample_random_poses(generator, 2 + iteration);
      const PoseSequence sequence = write_poses();  // may modify `poses`
      EXPECT_EQ(format_poses(sequence.poses), format_poses(poses));
    }
  }

  TempDir directory;
  std::mt19937 generator{static_cast<uint32_t>(GTEST_FLAG_GET(random_seed))};
  std::deque<Pose> poses = sample_random_poses(generator, 10);
};

TEST_F(PoseOutput, ReadsNestedAndQuotedCoordinates) {
  expect_round_trip([&] {
    return read_json(make_results([&](json& result) {
      json joints;
      for (size_t i = 0; json& value : result["keypoints"]) {
        if (generator() % 2 == 0) value = value.dump();
        joints[i++ / 3].push_back(value);
      }
      if (generator() % 2 == 0) result["keypoints"] = joints;
    }));
  });
}

TEST_F(PoseOutput, ReadsMmposeVideosAndImages) {
  const auto make_frames = [&] {
    json frames;
    for (const Pose& pose : poses) {
      json instance = {{"track_id", pose.track_id}, {"bbox_score", 0.8}};
      for (const Point2f point : pose.keypoints) {
        const auto [x, y, confidence] = encode_joint(point);
        instance["keypoints"].push_back({x, y});
        instance["keypoint_scores"].push_back(confidence);
      }
      frames[pose.frame_number - 1]["frame_id"] = pose.frame_number;
      frames[pose.frame_number - 1]["instances"].push_back(instance);
    }
    return frames;
  };
  expect_round_trip([&] { return read_json(make_frames()); });
  expect_round_trip([&] {
    TempDir images;
    for (const json& frame : make_frames())
      images.create_file(frame["frame_id"].dump() + ".json", frame["instances"].dump());
    return read_path(images.get_path());
  });

  json demo = {{"instance_info", make_frames()}};  // its joint names swap the eyes
  std::vector<std::string> joints = get_named_layout("coco17").joints;
  std::swap(joints[1], joints[2]);
  for (size_t j = 0; j < joints.size(); ++j)
    demo["meta_info"]["keypoint_id2name"][std::to_string(j)] = joints[j];
  for (Pose& pose : poses) std::swap(pose.keypoints[1], pose.keypoints[2]);
  EXPECT_EQ(format_poses(read_json(demo).poses), format_poses(poses));
}

TEST_F(PoseOutput, ReadsAlphaPoseOpenFormatAndHalpeJoints) {
  expect_round_trip([&] {
    json frames;
    for (json& result : make_results()) {
      result["keypoints"].insert(result["keypoints"].end(), size_t{3} * (68 - 17), 7);
      frames[result["image_id"].dump() + ".jpg"]["people"].push_back(
          {{"pose_keypoints_2d", result["keypoints"]}, {"idx", result["track_id"]}});
    }
    directory.create_file("open/sep-json/1.json", "{}");
    directory.create_file("open/alphapose-results.json", frames.dump());
    return read_path(directory.get_path() / "open");
  });
}

TEST_F(PoseOutput, ReadsUltralyticsLabels) {
  expect_round_trip([&] {
    const bool has_joint_confidence = generator() % 2 == 0;
    std::map<int64_t, std::string> labels;
    for (const Pose& pose : poses) {
      std::string& text = labels[pose.frame_number] += "0 0.5 0.5 0.1 0.1";
      for (const Point2f point : pose.keypoints) {
        const auto [x, y, confidence] = encode_joint(point, kPoseFrameSize);
        text += has_joint_confidence ? fmt::format(" {} {} {}", x, y, confidence)
                : point.is_missing() ? " 0 0"
                                     : fmt::format(" {} {}", x, y);
      }
      text += fmt::format("{} {}\r\n", generator() % 2 == 0 ? " 0.8" : "", pose.track_id);
    }
    TempDir output;
    output.create_file("labels/classes.txt", "person\n");
    output.create_file("labels/match2_0.txt", "");
    for (const auto& [frame_number, text] : labels)
      output.create_file(fmt::format("labels/match2_{}.txt", frame_number), text);
    return read_path(output.get_path());
  });
}

TEST_F(PoseOutput, ReadsUltralyticsBoxesOfClassZero) {
  directory.create_file("1.txt",
                        "0 0.25 0.25 0.5 0.5 0.9\n32 0.5 0.5 0.1 0.1\n32 0.7 0.5 0.1 0.1\n");
  EXPECT_THAT(format_poses(read_path(directory.get_path(), {}, "box").poses),
              ElementsAre("1 -1 0,0 512,0 512,256 0,256"));
}

TEST_F(PoseOutput, ReadsMotBoxes) {
  expect_round_trip([&] {
    std::string text = "1,9,5,5,10,10,0,7,1\n";  // ground truth flags this one as ignored
    for (Pose& pose : poses) {
      const auto left = static_cast<float>(generator() % 900);
      const auto top = static_cast<float>(generator() % 400);
      pose.keypoints = {{left, top}, {left + 30, top}, {left + 30, top + 80}, {left, top + 80}};
      text += fmt::format("{},{},{},{},30,80,{},1,1\n", pose.frame_number, pose.track_id, left, top,
                          generator() % 2 == 0 ? 0.9 : -1);
    }
    return read_path(directory.create_file("gt.txt", text), {}, "box");
  });
  EXPECT_THAT(capture_user_error([&] { read_path(directory.get_path() / "gt.txt"); }),
              HasSubstr("has boxes, but no keypoints"));
}

TEST_F(PoseOutput, RenumbersOneBasedFramesForVideoFiles) {
  const auto path = directory.create_file("a.txt", "1,1,5,5,9,9,1\n2,1,6,5,9,9,1\n");
  const auto read_first_frame = [&](const std::filesystem::path& video_path, int64_t first_frame) {
    const VideoInfo video{kPoseFrameSize, first_frame, first_frame + 1};
    return read_video_poses(path, get_named_layout("box"), {}, video_path, video)
        .poses[0]
        .frame_number;
  };
  EXPECT_EQ(read_first_frame("a.mp4", 0), 0);
  EXPECT_EQ(read_first_frame(directory.get_path(), 1), 1);
}

TEST_F(PoseOutput, RejectsOtherTables) {
  for (const auto& path :
       {directory.create_file("a.csv", "scorer,a,a,a,a,a,a\ncoords,x,y,p,x,y,p\n0,1.5,2,1,3,4,1\n"),
        directory.create_file("b.csv", "frame,joint,x,y\n0,0,1,2\n"),
        directory.create_file("c.h5", "")}) {
    EXPECT_THAT(capture_user_error([&] { read_path(path); }), HasSubstr("unsupported"));
  }
}

TEST_F(PoseOutput, ReadsNonFiniteLiteralsAtAnyOffset) {
  const auto path = [&](size_t padding) {
    return directory.create_file(
        "a.json",
        std::string(padding, ' ') + R"([{"keypoints":[-Infinity,1,1,NaN,2,1,3,4,Infinity,5,6,NaN],
                                 "x":"\\","image_id":"NaN \"NaN\" 7","score":NaN}])");
  };
  for (size_t padding = 8120; padding < 8200; ++padding) {  // moves each across a chunk boundary
    const PoseFile file = read_pose_json(path(padding));
    EXPECT_THAT(format_poses(file.poses), IsEmpty());
    EXPECT_THAT(file.frame_numbers, ElementsAre(7));
  }
  const auto named_path = directory.create_file(
      "b.json", R"([{"keypoints":["\"NaN"]},{"image_id":1,"keypoints":[NaN,1,1,5,6,1]}])");
  EXPECT_THAT(read_pose_json(named_path).joint_names, ElementsAre("\"NaN"));
  EXPECT_THAT(format_poses(read_pose_json(named_path).poses), ElementsAre("1 -1 nan,nan 5,6"));
}

TEST_F(PoseOutput, DropsLowConfidenceDetectionsOfEachField) {
  for (const char* key : {"score", "confidence", "bbox_score"}) {
    json results = make_results();
    json false_positive = results[0];
    false_positive[key] = 0.002;
    results.push_back(false_positive);
    const PoseSequence sequence = read_json(results);
    EXPECT_EQ(format_poses(sequence.poses), format_poses(poses));
    EXPECT_THAT(sequence.notes,
                Contains(HasSubstr(fmt::format("1 of {} detections", results.size()))));
    EXPECT_THAT(sequence.notes, Contains(HasSubstr("data.min_joint_confidence=0.05")));
    EXPECT_EQ(read_json(results, {.min_person_confidence = 0}).poses.size(), results.size());
  }
  EXPECT_THAT(capture_user_error([&] { read_json(make_results(), {.min_joint_confidence = 1}); }),
              HasSubstr("data.min_joint_confidence=1"));
}

TEST_F(PoseOutput, SkipsOtherCategories) {
  json results =
      make_results([](json& result) { result["category_id"] = 1 + result["track_id"].get<int>(); });
  results.push_back({{"image_id", 1}, {"category_id", 9}, {"keypoints", {5, 5, 2}}});
  EXPECT_EQ(format_poses(read_json(results).poses), format_poses(poses));

  results = make_results();
  for (int i = 0; i < 99; ++i)  // outnumbers the people, and has as many joints
    results.push_back(
        {{"image_id", 1}, {"category_id", 2}, {"keypoints", results[0]["keypoints"]}});
  const json categories = {
      {{"id", 2}, {"name", "court"}, {"keypoints", get_named_layout("h36m17").joints}},
      {{"id", 1}, {"name", "Person"}, {"keypoints", get_named_layout("coco17").joints}}};
  const PoseSequence sequence = read_json({{"annotations", results}, {"categories", categories}});
  EXPECT_EQ(format_poses(sequence.poses), format_poses(poses));
  EXPECT_THAT(sequence.notes, Contains(HasSubstr("other than people: 99")));
}

TEST_F(PoseOutput, SkipsUnnamedCategoryThatOutnumbersPeople) {
  json results = make_results();
  for (int i = 0; i < 99; ++i)
    results.push_back({{"image_id", 1}, {"category_id", 2}, {"keypoints", {5, 5, 2}}});
  EXPECT_EQ(format_poses(read_json(results).poses), format_poses(poses));
}

TEST_F(PoseOutput, ReadsPlaceholderCoordinatesAsMissing) {
  for (const int placeholder : {0, -1}) {
    const json results = make_results([&](json& result) {
      json& values = result["keypoints"];
      for (size_t i = 0; i < values.size(); i += 3) {
        if (values[i + 2].get<double>() < 0.5) values[i] = values[i + 1] = placeholder;
        values[i + 2] = 1;
      }
    });
    EXPECT_EQ(format_poses(read_json(results).poses), format_poses(poses));
  }
}

TEST_F(PoseOutput, ReadsCvatTrackIds) {
  const json results = make_results([](json& result) {
    result["attributes"] = {{"occluded", false}, {"track_id", result["track_id"]}};
    result.erase("track_id");
  });
  EXPECT_EQ(format_poses(read_json(results).poses), format_poses(poses));
}

TEST_F(PoseOutput, DetectsUnitsDespiteOutliers) {
  poses[0].keypoints[0] = {2.5F * kPoseFrameSize.width, -0.5F * kPoseFrameSize.height};
  json results = make_results([](json& result) {
    for (size_t i = 0; i < 51; i += 3) {
      json& values = result["keypoints"];
      values[i] = values[i].get<double>() / kPoseFrameSize.width;
      values[i + 1] = values[i + 1].get<double>() / kPoseFrameSize.height;
    }
  });
  const PoseSequence sequence = read_json(results);
  EXPECT_EQ(format_poses(sequence.poses), format_poses(poses));
  EXPECT_THAT(sequence.notes, Contains(HasSubstr("twice the frame size: 1 of")));

  json mixed_results = make_results();
  mixed_results[3] = results[3];
  EXPECT_THAT(read_json(mixed_results).warnings, Contains(Field(&Warning::code, "mixed_units")));
  poses[0].keypoints[0].x = 1e6;
  EXPECT_THAT(capture_user_error([&] { read_json(make_results()); }), HasSubstr("over 100 times"));
}

TEST_F(PoseOutput, WarnsOfJointsOutsideTheFrame) {
  const auto path = directory.create_file("a.json", make_results().dump());
  const auto get_warning = [&](FrameSize size) {
    const auto warnings = read_pose_output(path, get_named_layout("coco17"), size).warnings;
    const auto warning = std::ranges::find(warnings, "frame_size", &Warning::code);
    return warning == warnings.end() ? "" : warning->message;
  };
  EXPECT_EQ(get_warning(kPoseFrameSize), "");
  EXPECT_THAT(get_warning({512, 1024}), HasSubstr("may be swapped"));
  EXPECT_THAT(get_warning({640, 360}), HasSubstr("outside the 640x360 frame. Check"));
}

TEST_F(PoseOutput, ReportsIrregularFrameNumbersAsAmbiguous) {
  const json results = make_results([](json& result) {  // in milliseconds
    result["image_id"] = result["image_id"].get<int>() * 100 / 3;
  });
  EXPECT_THAT(capture_user_error([&] { read_json(results); }),
              HasSubstr("data.frame_numbers=order"));
  EXPECT_EQ(read_json(results, {.frame_numbering = FrameNumbering::kOrder}).last_frame, 9);
  EXPECT_EQ(read_json(results, {.frame_numbering = FrameNumbering::kName}).last_frame, 333);
}

TEST(FrameNames, FindsTheVaryingNumberInAnyName) {
  const std::vector<std::string> prefixes = {"", "f", "match1.mp4_", "a/2/v1.5-", "2020-01-01_"};
  const std::vector<std::string> suffixes = {"", ".jpg", ".mp4", "_cam2.png", "_jpg.rf."};
  std::mt19937 generator(GTEST_FLAG_GET(random_seed));
  for (int iteration = 0; iteration < 200; ++iteration) {
    const std::string& prefix = prefixes[iteration % 5];
    const std::string& suffix = suffixes[iteration / 5 % 5];
    const auto width = 1 + generator() % 6;
    std::vector<int64_t> expected_numbers;
    std::vector<std::string> names;
    for (auto number = static_cast<int64_t>(generator() % 2000); names.size() < 2 + width;
         number += static_cast<int64_t>(1 + generator() % 9)) {
      expected_numbers.push_back(number);
      names.push_back(fmt::format("{}{:0{}}{}", prefix, number, width, suffix));
      if (suffix.ends_with(".rf.")) names.back() += fmt::format("{:x}.jpg", generator());
    }
    EXPECT_EQ(number_frames(names, FrameNumbering::kAuto, "a").numbers, expected_numbers)
        << names[0];
  }
}

TEST(FrameNames, IgnoresHashesOfImagesButNotOfVideos) {
  const std::vector<std::string> names = {
      "images/0f3a2c1d-frame_2.jpg", "images/91827364-frame_0.jpg", "images/5be07a11-frame_1.jpg"};
  for (const FrameNumbering numbering : {FrameNumbering::kAuto, FrameNumbering::kOrder})
    EXPECT_THAT(number_frames(names, numbering, "a").numbers, ElementsAre(2, 0, 1));
  const std::vector<std::string> video_frames = {"0f3a2c1d_1.jpg", "0f3a2c1d_2.jpg",
                                                 "5be07a11_3.jpg"};
  EXPECT_THAT(capture_user_error([&] { number_frames(video_frames, FrameNumbering::kAuto, "a"); }),
              HasSubstr("several videos"));
}

TEST(FrameNames, NumbersTimestampsByOrderAndRejectsAmbiguousNames) {
  const auto get_numbers = [](const std::vector<std::string>& names,
                              FrameNumbering numbering = FrameNumbering::kAuto) {
    return number_frames(names, numbering, "a").numbers;
  };
  EXPECT_THAT(get_numbers({"1600000000067.jpg", "1600000000000.jpg", "1600000000033.jpg"}),
              ElementsAre(2, 0, 1));
  EXPECT_THAT(get_numbers({"10_01_00.01.png", "10_00_59.98.png"}, FrameNumbering::kOrder),
              ElementsAre(1, 0));
  for (const std::vector<std::string>& names : std::vector<std::vector<std::string>>{
           {"v1_1", "v1_2", "v2_1"}, {"a1", "b2"}, {"a", "a1"}, {"a"}}) {
    EXPECT_THAT(capture_user_error([&] { get_numbers(names); }), HasSubstr("data.frame_numbers"));
  }
  EXPECT_THAT(capture_user_error([&] { get_numbers({"3.jpg", "003.png"}); }),
              HasSubstr("same frame"));
}

}  // namespace
}  // namespace osgar::data
