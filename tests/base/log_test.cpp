#include "base/log.h"

#include <gmock/gmock.h>

#include "base/file_io.h"
#include "base/log_buffer.h"
#include "support/files.h"

namespace osgar::testing {
namespace {

TEST(ScopedLogFile, StartsWithBufferedMessages) {
  TempDir directory;
  const std::filesystem::path path = directory.create_file("train.log", "");
  log::info("before");
  {
    const log::ScopedLogBuffer log_buffer;
    log::info("buffered");
    const log::ScopedLogFile log_file(path);
    log::info("direct");
  }
  log::info("after");
  EXPECT_THAT(read_file(path), ::testing::MatchesRegex("[-0-9: ]+buffered\n[-0-9: ]+direct\n"));
}

}  // namespace
}  // namespace osgar::testing
