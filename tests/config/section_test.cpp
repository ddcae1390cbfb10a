#include "osgar/config/section.h"

#include "config/yaml.h"
#include "support/files.h"

namespace osgar::testing {
namespace {

ConfigSection parse_section(const std::string& yaml) {
  return ConfigSection(parse_yaml(yaml, "a.yaml", "/home"));
}

TEST(ConfigSection, KeepsDefaultsAndRecordsResolvedValues) {
  ConfigSection root =
      parse_section("train: {rate: 1e-3, Batch-Size: 4}\nnames: a, b\npath: data/../x.pkl");
  ConfigSection train_section = root.get_section("train");
  double learning_rate = 1;
  int64_t batch_size = 1;
  int64_t epoch_count = 7;
  std::vector<std::string> names;
  std::filesystem::path path;
  train_section.read("rate", learning_rate);
  train_section.read("batch_size", batch_size);
  train_section.read("epochs", epoch_count);
  root.read("names", names);
  root.read("path", path);
  root.check_no_unread_keys();
  EXPECT_EQ(
      root.get_resolved_node().to_yaml(),
      "train:\n  rate: 0.001\n  batch_size: 4\n  epochs: 7\nnames: [a, b]\npath: /home/x.pkl");
}

TEST(ConfigSection, ErrorsReportLocationAndRemedy) {
  const auto capture_error = [](const std::string& yaml) {
    return capture_user_error([&] {
      ConfigSection root = parse_section(yaml);
      int64_t epoch_count = 1;
      root.get_section("train").read("epochs", epoch_count, make_range_at_least(1));
      root.check_no_unread_keys();
    });
  };
  EXPECT_EQ(capture_error("train:\n  epoch: 3"),
            "a.yaml:2: unknown key \"train.epoch\". Did you mean \"epochs\"? Choose from: epochs.");
  EXPECT_EQ(capture_error("train.epochs: 0"),
            "a.yaml:1: train.epochs is 0, but must be at least 1.");
  EXPECT_THAT(capture_error("train.epochs: 2.5"), HasSubstr("must be an integer"));
  EXPECT_THAT(capture_error("train.epochs: [1]"), HasSubstr("must be a single value"));
  EXPECT_THAT(capture_error("train: 5"), HasSubstr("is a section"));
}

TEST(ConfigSection, ChoicesIgnoreCaseAndSeparators) {
  enum class Distance : uint8_t { kNear, kFarAway };
  Distance distance = Distance::kNear;
  parse_section("distance: Far-Away").read_enum("distance", distance, {"near", "far_away"});
  EXPECT_EQ(distance, Distance::kFarAway);
  EXPECT_THAT(
      capture_user_error([&] {
        parse_section("distance: nera").read_enum("distance", distance, {"near", "far_away"});
      }),
      HasSubstr("Did you mean \"near\"?"));
}

TEST(ConfigSection, RejectsNonFiniteNumbers) {
  double learning_rate = 0;
  EXPECT_THAT(capture_user_error([&] { parse_section("rate: nan").read("rate", learning_rate); }),
              HasSubstr("a number"));
}

}  // namespace
}  // namespace osgar::testing
