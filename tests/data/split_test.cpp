#include "data/split.h"

#include <fmt/format.h>

#include "config/yaml.h"
#include "support/files.h"

namespace osgar::testing {
namespace {

using namespace data;

/// Builds a dataset with one video (v0, v1, ...) per string, whose digits are its clip labels.
Dataset make_dataset(const std::vector<std::string>& train_videos,
                     const std::vector<std::string>& test_videos) {
  Dataset dataset{.classes = {"walk", "stand_still", "talk", "queue"}};
  int video_index = 0;
  for (const auto* subset : {&train_videos, &test_videos}) {
    for (const std::string& labels : *subset) {
      for (const char label : labels) {
        dataset.clips.push_back({.id = fmt::format("c{}", dataset.clips.size()),
                                 .video_name = fmt::format("v{}", video_index),
                                 .label = label - '0',
                                 .is_test = subset == &test_videos});
      }
      ++video_index;
    }
  }
  return dataset;
}

SplitConfig parse_split_config(const std::string& yaml) {
  return read_split_config(ConfigSection(parse_yaml(yaml, "a.yaml")));
}

Split parse_split(const Dataset& dataset, const std::string& yaml) {
  return make_split(dataset, parse_split_config(yaml));
}

std::map<int, int> count_labels(const Dataset& dataset, const std::vector<size_t>& clip_indices) {
  std::map<int, int> clip_counts;
  for (const size_t i : clip_indices) ++clip_counts[dataset.clips[i].label];
  return clip_counts;
}

TEST(Split, ExcludesUnknownClassesFromTraining) {
  const Split split = parse_split(make_dataset({"012", "21"}, {"10"}), "unknown: [Stand Still]");
  EXPECT_THAT(split.known_classes, ElementsAre("walk", "talk"));  // queue has no clips
  EXPECT_THAT(split.unknown_classes, ElementsAre("stand_still"));
  EXPECT_THAT(split.label_to_target, ElementsAre(0, -1, 1, -1));
  EXPECT_THAT(split.train_indices, ElementsAre(0, 2, 3));
  EXPECT_THAT(split.test_indices, ElementsAre(5, 6));
}

TEST(Split, ValidationUsesNoTestClip) {
  const Split split =
      parse_split(make_dataset({"012", "21"}, {"103"}),
                  "{unknown: talk, evaluate_on: validation, validation_videos: V1}");
  EXPECT_THAT(split.known_classes, ElementsAre("walk", "stand_still"));
  EXPECT_THAT(split.train_indices, ElementsAre(0, 1));
  EXPECT_THAT(split.test_indices, ElementsAre(3, 4));
}

TEST(Split, PseudoUnknownClassExcludesUnknownAndTestClips) {
  const Dataset dataset = make_dataset({"0123", "3210"}, {"0123"});
  const Split split =
      parse_split(dataset, "{unknown: queue, stand_in: Walk, validation_videos: v1}");
  EXPECT_THAT(split.known_classes, ElementsAre("stand_still", "talk"));
  EXPECT_THAT(split.unknown_classes, ElementsAre("walk"));
  EXPECT_THAT(split.train_indices, ElementsAre(1, 2));
  EXPECT_THAT(split.test_indices, ElementsAre(5, 6, 7));
  EXPECT_THAT(
      capture_user_error([&] { parse_split(dataset, "{unknown: queue, stand_in: queue}"); }),
      HasSubstr("Choose a known class"));
  EXPECT_THAT(
      capture_user_error([&] { parse_split(dataset, "{stand_in: walk, evaluate_on: test}"); }),
      HasSubstr("Set it to validation"));
}

TEST(Split, ExcludesIgnoredClassesFromTrainingAndEvaluation) {
  const Dataset dataset = make_dataset({"0123", "3210"}, {"0123"});
  const Split split = parse_split(dataset, "{unknown: queue, ignore: Stand Still}");
  EXPECT_THAT(split.known_classes, ElementsAre("walk", "talk"));
  EXPECT_THAT(split.unknown_classes, ElementsAre("queue"));
  EXPECT_THAT(split.ignored_classes, ElementsAre("stand_still"));
  EXPECT_THAT(split.label_to_target, ElementsAre(0, -1, 1, -1));
  EXPECT_THAT(split.train_indices, ElementsAre(0, 2, 5, 7));
  EXPECT_THAT(split.test_indices, ElementsAre(8, 10, 11));
  EXPECT_EQ(split.validation_videos, parse_split(dataset, "{}").validation_videos);

  const Split validation_split =
      parse_split(dataset, "{ignore: queue, stand_in: walk, validation_videos: v1}");
  EXPECT_THAT(validation_split.train_indices, ElementsAre(1, 2));
  EXPECT_THAT(validation_split.test_indices, ElementsAre(5, 6, 7));
}

TEST(Split, IgnoredClassesAreUntrainedButNotHeldOut) {
  const SplitConfig config = parse_split_config("{unknown: queue, ignore: talk, stand_in: walk}");
  EXPECT_THAT(config.get_held_out_classes(), ElementsAre("queue", "walk"));
  EXPECT_THAT(config.get_untrained_classes(), ElementsAre("queue", "walk", "talk"));
}

TEST(Split, IgnoresOnlyClassesThatModelWasNotTrainedOn) {
  const Dataset dataset = make_dataset({"0123"}, {"0123"});
  const std::vector<std::string> model_classes = {"talk", "walk"};
  const auto split_for_model = [&](const std::string& yaml) {
    return make_split(dataset, parse_split_config(yaml), model_classes);
  };
  EXPECT_THAT(split_for_model("{unknown: queue, ignore: stand_still}").test_indices,
              ElementsAre(4, 6, 7));
  EXPECT_THAT(split_for_model("ignore: queue,stand_still").test_indices, ElementsAre(4, 6));
  EXPECT_THAT(capture_user_error([&] { split_for_model("unknown: queue"); }),
              HasSubstr("Add it to split.unknown or split.ignore"));
  EXPECT_THAT(capture_user_error([&] { split_for_model("{unknown: queue, ignore: Walk}"); }),
              HasSubstr("split.ignore has \"walk\", but the model was trained on it"));
}

TEST(Split, ReportsInvalidIgnoredClasses) {
  const auto capture_split_error = [](const std::string& yaml) {
    return capture_user_error([&] { parse_split(make_dataset({"0123", "0123"}, {"01"}), yaml); });
  };
  EXPECT_THAT(capture_split_error("ignore: tallk"), HasSubstr("Did you mean \"talk\"?"));
  EXPECT_THAT(capture_split_error("{unknown: [talk, queue], ignore: Talk}"),
              HasSubstr("also in split.unknown. To ignore it, set split.unknown=queue."));
  EXPECT_THAT(capture_split_error("{unknown: talk, ignore: talk}"), HasSubstr("split.unknown=[]"));
  EXPECT_THAT(capture_split_error("{stand_in: talk, ignore: talk}"),
              HasSubstr("which is in split.ignore"));
  EXPECT_THAT(capture_split_error("ignore: walk,stand_still"),
              HasSubstr("split.ignore leaves no test clips"));
  EXPECT_THAT(capture_split_error("ignore: walk,talk,queue"),
              HasSubstr("fewer classes in split.unknown and split.ignore"));
}

TEST(Split, PrefersConfiguredToOfficialValidationVideos) {
  Dataset dataset = make_dataset({"01", "01", "01", "01"}, {"01"});
  dataset.validation_videos = {"v3", "v9", "v1", "v4"};
  EXPECT_THAT(parse_split(dataset, "{}").validation_videos, ElementsAre("v1", "v3"));
  EXPECT_THAT(parse_split(dataset, "validation_videos: v2,v2").validation_videos,
              ElementsAre("v2"));
  dataset.validation_videos = {"v9"};
  EXPECT_EQ(parse_split(dataset, "{}").validation_videos.size(), 1);
}

TEST(Split, ValidationSelectionDependsOnlyOnTrainingVideos) {
  const std::vector<std::string> train_videos(20, "0123");
  Dataset dataset = make_dataset(train_videos, {"0123"});
  const std::vector<std::string> selected_videos = parse_split(dataset, "{}").validation_videos;
  EXPECT_EQ(selected_videos.size(), 5);
  EXPECT_EQ(parse_split(dataset, "unknown: talk").validation_videos, selected_videos);
  EXPECT_EQ(
      parse_split(make_dataset(train_videos, {}), "evaluate_on: validation").validation_videos,
      selected_videos);
  std::ranges::reverse(dataset.clips);
  EXPECT_EQ(parse_split(dataset, "{}").validation_videos, selected_videos);
}

TEST(Split, ValidationCoversEveryClassWithAtMostHalfItsClips) {
  // At any position, only the smaller video of each of the two rare classes satisfies the limit.
  std::vector<std::string> train_videos(12, "01");
  train_videos.insert(train_videos.end(), {"22222", "22", "3333", "13"});
  for (size_t rotation = 0; rotation < train_videos.size(); ++rotation) {
    std::ranges::rotate(train_videos, train_videos.begin() + 1);
    const Dataset dataset = make_dataset(train_videos, {});
    const Split split = parse_split(dataset, "evaluate_on: validation");
    EXPECT_EQ(split.validation_videos.size(), 4);
    EXPECT_EQ(count_labels(dataset, split.test_indices),
              (std::map<int, int>{{0, 2}, {1, 3}, {2, 2}, {3, 1}}));
  }
}

TEST(Split, ValidationContainsAboutQuarterOfEachClass) {
  std::vector<std::string> train_videos(6, "00001");
  train_videos.insert(train_videos.end(), 6, "0000");
  train_videos.insert(train_videos.end(), 4, std::string(20, '1'));
  const Dataset dataset = make_dataset(train_videos, {});
  EXPECT_NEAR(
      count_labels(dataset, parse_split(dataset, "evaluate_on: validation").test_indices)[1], 21.5,
      1.5);
}

TEST(Split, ValidationSelectionRelaxesInfeasibleConstraints) {
  const auto select_videos = [](const std::vector<std::string>& train_videos) {
    return parse_split(make_dataset(train_videos, {"01"}), "{}").validation_videos;
  };
  EXPECT_EQ(select_videos({"0", "0", "1", "1"}).size(), 2);             // more than a quarter
  EXPECT_EQ(select_videos({"001", "011"}).size(), 1);                   // more than half of a class
  EXPECT_THAT(select_videos({"012", "01", "013"}), ElementsAre("v1"));  // not a class's only video
  EXPECT_THAT(select_videos({"01"}), ElementsAre());
}

TEST(Split, ReportsInvalidSplits) {
  const auto capture_split_error = [](const Dataset& dataset, const std::string& yaml) {
    return capture_user_error([&] { parse_split(dataset, yaml); });
  };
  Dataset dataset = make_dataset({"012", "01"}, {"01"});
  EXPECT_THAT(capture_split_error(dataset, "unknown: tallk"), HasSubstr("Did you mean \"talk\"?"));
  EXPECT_THAT(capture_split_error(dataset, "unknown: walk,talk"),
              HasSubstr("only \"stand_still\""));
  EXPECT_THAT(capture_split_error(dataset, "validation_videos: v2"),
              HasSubstr("not a training video"));
  EXPECT_THAT(capture_split_error(dataset, "{evaluate_on: validation, validation_videos: v0}"),
              HasSubstr("\"talk\" has 1 validation clips but no training clips"));
  EXPECT_THAT(capture_split_error(make_dataset({"01"}, {"33"}), "{}"),
              HasSubstr("\"queue\" has 2 test clips"));
  EXPECT_THAT(capture_split_error(make_dataset({"01"}, {}), "{}"), HasSubstr("no test clips"));
  EXPECT_THAT(capture_split_error(make_dataset({"01"}, {"01"}), "evaluate_on: validation"),
              HasSubstr("no training video can be held out"));
  dataset.clips[1].is_test = true;
  EXPECT_THAT(capture_split_error(dataset, "{}"),
              HasSubstr("\"v0\" has both a training clip (\"c0\") and a test clip (\"c1\")"));
}

}  // namespace
}  // namespace osgar::testing
