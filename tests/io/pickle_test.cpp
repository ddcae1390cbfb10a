#include "io/pickle/value.h"

#include <cmath>
#include <numeric>

#include "base/file_io.h"
#include "osgar/base/error.h"
#include "support/files.h"

namespace osgar::io {
namespace {

using namespace osgar::testing;
using namespace std::string_literals;

PickleValue load_fixture(const std::string& name) {
  return PickleValue::load(get_fixture_path("pickles/" + name + ".pkl"));
}

std::string capture_parse_error(const std::string& bytes) {
  return capture_user_error([&] { PickleValue::parse(bytes, "a.pkl"); });
}

class PickleProtocol : public ::testing::TestWithParam<std::string> {
 protected:
  const PickleValue root_value = load_fixture(GetParam());
};

INSTANTIATE_TEST_SUITE_P(, PickleProtocol,
                         ::testing::Values("protocol2", "protocol3", "protocol4", "protocol5",
                                           "numpy1"));

TEST_P(PickleProtocol, ReadsArraysOfEveryTypeAndOrder) {
  std::vector<int64_t> expected(24);
  std::iota(expected.begin(), expected.end(), 0);
  ASSERT_EQ(root_value["arrays"].get_entries().size(), 26);
  for (const auto& [name, array] : root_value["arrays"].get_entries()) {
    SCOPED_TRACE(name.to_string());
    EXPECT_THAT(array.get_shape(), ElementsAre(2, 3, 4));
    EXPECT_EQ(array.to_vector<int64_t>(), expected);
    EXPECT_EQ(array.to_vector<float>(), std::vector<float>(expected.begin(), expected.end()));
    EXPECT_EQ(array.to_vector<double>(), std::vector<double>(expected.begin(), expected.end()));
  }
  EXPECT_THAT(root_value["empty"].get_shape(), ElementsAre(0, 17, 3));
  EXPECT_THAT(root_value["empty"].to_vector<float>(), ElementsAre());
  EXPECT_THAT(root_value["flags"].to_vector<int64_t>(), ElementsAre(1, 0));
  EXPECT_THAT(root_value["negative"].to_vector<float>(), ElementsAre(-128, -1));
}

TEST_P(PickleProtocol, ReadsScalarsAndText) {
  EXPECT_THAT(root_value["ints"].to_vector<int64_t>(),
              ElementsAre(0, 255, 256, 65536, -1, INT32_MIN, int64_t{1} << 40, INT64_MIN, 1));
  EXPECT_THAT(root_value["scalars"].to_vector<double>(), ElementsAre(1.5, -2, 0.1, -7, 1));
  EXPECT_EQ(root_value["real"].to_vector<double>(), std::vector{0.25});
  EXPECT_TRUE(root_value["none"].is_none());
  std::vector<std::string> texts;
  for (const PickleValue& text : root_value["texts"].get_items()) texts.push_back(text.to_string());
  EXPECT_THAT(texts, ElementsAre("", "é€😀", "aé€😀", "\x00\x80\xff"s, std::string(300, 'x')));
}

TEST_P(PickleProtocol, ReadsContainers) {
  EXPECT_THAT(root_value["keyed"].get_entries()[0].first.to_vector<int64_t>(),
              ElementsAre(7, 38025));
  EXPECT_EQ(root_value["ordered"].get_entries()[0].first.to_string(), "b");
  EXPECT_EQ(root_value["default"]["a"][0].to_int(), 3);
  EXPECT_EQ(root_value["counts"]["a"].to_int(), 4);
  EXPECT_EQ(root_value["sets"][0][0].to_int(), 5);
  EXPECT_EQ(root_value["sets"][1][0].to_int(), 6);
  EXPECT_THAT(root_value["shared"][1].to_vector<int64_t>(), ElementsAre(1, 2));
  EXPECT_FALSE(root_value.find("absent"));
}

TEST_P(PickleProtocol, RejectsEveryTruncation) {
  const std::string bytes = read_file(get_fixture_path("pickles/" + GetParam() + ".pkl"));
  for (size_t byte_count = 2; byte_count < bytes.size(); byte_count += 7) {
    ASSERT_THAT(capture_parse_error(bytes.substr(0, byte_count)),
                HasSubstr("a.pkl: cannot be read as a pickle"));
  }
}

TEST(PickleValue, Float16ConversionMatchesNumPy) {
  const std::vector<float> actual_values = load_fixture("halves")[0].to_vector<float>();
  const std::vector<float> expected_values = load_fixture("halves")[1].to_vector<float>();
  EXPECT_THAT(actual_values,
              ::testing::Pointwise(::testing::NanSensitiveFloatNear(0), expected_values));
}

TEST(PickleValue, ErrorsReportFileAndKeyPath) {
  const PickleValue root_value = load_fixture("protocol4");
  EXPECT_THAT(capture_user_error([&] { return root_value["texts"][1].to_int(); }),
              HasSubstr(R"(protocol4.pkl: ["texts"][1] is "é€😀", but must be an integer)"));
  EXPECT_THAT(
      capture_user_error([&] { return root_value["keyed"].get_entries()[0].second.get_shape(); }),
      HasSubstr(R"(["keyed"][(7, 38025)] is "clip", but must be a NumPy array)"));
  EXPECT_THAT(capture_user_error([&] { return root_value["real"].to_int(); }),
              HasSubstr("is 0.25"));
  EXPECT_THAT(capture_user_error([&] { return root_value["objects"].to_vector<float>(); }),
              HasSubstr("objects"));
  EXPECT_THAT(capture_user_error([&] { root_value["shared"][2]; }),
              HasSubstr("a list of at least 3 items"));
  EXPECT_THAT(capture_user_error([&] { root_value["absent"]; }),
              HasSubstr("has no key \"absent\""));
}

TEST(PickleValue, RejectsClassesAndOtherFormats) {
  EXPECT_THAT(capture_user_error([] { load_fixture("object"); }),
              HasSubstr("PurePosixPath, but osgar runs no code"));
  EXPECT_THAT(capture_user_error([] { load_fixture("protocol0"); }),
              HasSubstr("not a pickle of protocol 2 to 5"));
  EXPECT_THAT(capture_parse_error(""), HasSubstr("not a pickle"));
}

TEST(PickleValue, RejectsShapeAndDataSizeMismatch) {
  const auto make_array_pickle = [](const std::string& shape_opcodes) {
    return "\x80\x05"s + "cnumpy.core.numeric\n_frombuffer\n(C\x02..cnumpy\ndtype\nC\x02u1\x85R(" +
           shape_opcodes + "tC\x01" + "CtR.";
  };
  const std::string huge_int_opcode = "\x8a\x06\0\0\0\0\0\x01"s;
  EXPECT_THAT(PickleValue::parse(make_array_pickle("K\x02"), "a.pkl").get_shape(), ElementsAre(2));
  EXPECT_THAT(capture_parse_error(make_array_pickle("K\x03")),
              HasSubstr("does not match its shape"));
  EXPECT_THAT(capture_parse_error(make_array_pickle(huge_int_opcode + huge_int_opcode)),
              HasSubstr("invalid shape"));
  EXPECT_THAT(capture_parse_error(make_array_pickle("J\xff\xff\xff\xff")),
              HasSubstr("invalid shape"));
}

TEST(PickleValue, HandlesCyclesAndDeepNestingWithoutRecursion) {
  EXPECT_THAT(capture_user_error([] { return load_fixture("cycle")[0][0].to_int(); }),
              HasSubstr("[0][0] is (a list)"));
  const PickleValue nested_tuple =
      PickleValue::parse("\x80\x02N" + std::string(500'000, '\x85') + ".", "a.pkl");
  EXPECT_EQ(nested_tuple[0][0].get_items().size(), 1);
}

TEST(PickleValue, RejectsFilesExceedingLimits) {
  EXPECT_THAT(capture_parse_error("\x80\x02" + std::string(kMaxPickleValueCount + 1, ')')),
              HasSubstr("limit"));
  EXPECT_THAT(capture_parse_error("\x80\x02" + std::string(3 * kMaxPickleValueCount + 1, '(')),
              HasSubstr("limit"));
  TempDir directory;
  const auto path = directory.create_file("large.pkl", "\x80\x04");
  std::filesystem::resize_file(path, kMaxPickleBytes + 1);
  EXPECT_THAT(capture_user_error([&] { PickleValue::load(path); }),
              HasSubstr("larger than 4096 MiB"));
}

TEST(PickleValue, ChecksValueLimitBeforeExecutingCalls) {
  std::string call_opcodes = "\x80\x02";  // has no callable, so executing the first call would fail
  for (int64_t i = 0; i <= kMaxPickleValueCount / 3; ++i) call_opcodes += "R000";
  EXPECT_THAT(capture_parse_error(call_opcodes), HasSubstr("limit"));
}

TEST(PickleValue, CountsThreeReferencesAsOneValue) {
  const auto make_true_opcodes = [](int64_t value_count) {
    return "\x80\x02" + std::string(value_count, '\x88') + ".";
  };
  EXPECT_EQ(PickleValue::parse(make_true_opcodes(kMaxPickleValueCount + 1), "a.pkl").to_int(), 1);
  EXPECT_THAT(capture_parse_error(make_true_opcodes(3 * kMaxPickleValueCount + 1)),
              HasSubstr("limit"));
}

TEST(PickleValue, ReadsRealFrameSizeFile) {
  OSGAR_REQUIRE_REAL_DATA();
  std::vector<int64_t> full_hd_video_ids;
  const PickleValue frame_sizes =
      PickleValue::load(get_real_data_directory() / "volleyball-sample/src_image_size.pkl");
  for (const auto& [video_id, frame_size] : frame_sizes.get_entries()) {
    if (frame_size[0].to_int() == 1080) full_hd_video_ids.push_back(video_id.to_int());
  }
  EXPECT_THAT(full_hd_video_ids, ::testing::UnorderedElementsAre(2, 37, 38, 39, 40, 41, 44, 45));
}

}  // namespace
}  // namespace osgar::io
