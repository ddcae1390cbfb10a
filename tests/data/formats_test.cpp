#include "osgar/data/formats.h"

#include "osgar/data/readers/track_utils.h"
#include "support/datasets.h"

namespace osgar::data {
namespace {

using namespace osgar::testing;

TEST(Formats, ValidatePathWhenReaderIsCalled) {
  TempDir directory;
  for (const DatasetFormat& format : get_formats()) {
    SCOPED_TRACE(format.name);
    ConfigSection section{ConfigNode()};
    const DatasetReader reader = format.configure(section);
    if (section.get_resolved_node().find("path") == nullptr) continue;
    const std::string name(format.name);
    EXPECT_THAT(capture_user_error([&] { reader({}); }),
                HasSubstr("data.path is not set. Add data.path="));
    EXPECT_THAT(capture_dataset_error(name, directory.get_path() / "absent"),
                HasSubstr("absent: does not exist"));
    EXPECT_THAT(capture_dataset_error(name, directory.get_path()),
                HasSubstr("has no dataset. Set data.path to"));
    EXPECT_THAT(capture_dataset_error(name, directory.create_file("data.zip", "PK")),
                HasSubstr("unpack it"));
  }
}

TEST(Formats, RejectUnknownNameAndExcessiveFrameCount) {
  EXPECT_THAT(capture_dataset_error("voleyball", ""), HasSubstr("Did you mean \"volleyball\"?"));
  EXPECT_THAT(capture_dataset_error("sbu", "", {}, {.frame_count = kMaxFrameCount + 1}),
              HasSubstr("1 to 512"));
}

TEST(SampleUniformIndices, RoundsEvenlySpacedIndices) {
  EXPECT_THAT(sample_uniform_indices(4, 4), ElementsAre(0, 1, 2, 3));
  EXPECT_THAT(sample_uniform_indices(46, 10), ElementsAre(0, 5, 10, 15, 20, 25, 30, 35, 40, 45));
  EXPECT_THAT(sample_uniform_indices(6, 4), ElementsAre(0, 2, 3, 5));
  EXPECT_THAT(sample_uniform_indices(2, 4), ElementsAre(0, 0, 1, 1));
  EXPECT_THAT(sample_uniform_indices(9, 1), ElementsAre(4));
}

}  // namespace
}  // namespace osgar::data
