#include "base/file_io.h"

#include <sys/resource.h>

#include <csignal>
#include <fstream>

#include "support/files.h"

namespace osgar::testing {
namespace {

std::ptrdiff_t count_entries(const std::filesystem::path& directory) {
  return std::ranges::distance(std::filesystem::directory_iterator(directory));
}

TEST(AtomicFile, FailedWriteKeepsOldContent) {
  TempDir directory;
  const auto path = directory.create_file("nested/file", "old");
  rlimit previous_limit{};
  ::getrlimit(RLIMIT_FSIZE, &previous_limit);
  const rlimit size_limit{.rlim_cur = 2, .rlim_max = previous_limit.rlim_max};
  const auto previous_handler = std::signal(SIGXFSZ, SIG_IGN);
  ::setrlimit(RLIMIT_FSIZE, &size_limit);
  const std::string message = capture_user_error([&] { write_file(path, "new"); });
  ::setrlimit(RLIMIT_FSIZE, &previous_limit);
  std::signal(SIGXFSZ, previous_handler);
  EXPECT_THAT(message, HasSubstr("nested/file: cannot be written: File too large"));
  EXPECT_EQ(read_file(path), "old");
  EXPECT_EQ(count_entries(path.parent_path()), 1);
}

TEST(AtomicFile, ConcurrentWritersDoNotInterleave) {
  const TempDir directory;
  const auto path = directory.get_path() / "file";
  AtomicFile first_file(path);
  AtomicFile second_file(path);
  first_file.append("the first content");
  second_file.append("second");
  second_file.commit();
  EXPECT_EQ(read_file(path), "second");
  first_file.commit();
  EXPECT_EQ(read_file(path), "the first content");
  EXPECT_EQ(count_entries(directory.get_path()), 1);
}

TEST(AtomicFile, RemovesOnlyStaleTemporaryFiles) {
  const TempDir directory;
  const auto stale_path = directory.get_path() / ".osgar-0123456789abcdef.partial";
  for (const char* name : {"file.partial", ".osgar-notes.partial"}) {
    std::ofstream(directory.get_path() / name) << "a user's file";
  }
  std::ofstream(stale_path) << "stale";
  write_file(directory.get_path() / "file", "content");
  EXPECT_FALSE(std::filesystem::exists(stale_path));
  EXPECT_EQ(count_entries(directory.get_path()), 3);
}

TEST(AtomicFile, WritesNameOfMaximumLength) {
  const TempDir directory;
  const auto path = directory.get_path() / std::string(255, 'a');
  write_file(path, "content");
  EXPECT_EQ(read_file(path), "content");
}

TEST(AtomicFile, AppendsAfterExternalWriter) {
  const TempDir directory;
  AtomicFile file(directory.get_path() / "a.mp4", ".partial.mp4");
  EXPECT_EQ(file.get_temporary_path().extension(), ".mp4");
  std::ofstream(file.get_temporary_path()) << "frames";
  file.append(" marker");
  file.commit();
  EXPECT_EQ(read_file(directory.get_path() / "a.mp4"), "frames marker");
}

TEST(ReadFile, ErrorNamesMissingFile) {
  EXPECT_THAT(capture_user_error([] { read_file("/no/such/file"); }), HasSubstr("/no/such/file"));
}

TEST(DirectoryLock, IsExclusive) {
  const TempDir directory;
  {
    const DirectoryLock lock(directory.get_path());
    EXPECT_THAT(capture_user_error([&] { const DirectoryLock second_lock(directory.get_path()); }),
                HasSubstr("another osgar process"));
  }
  EXPECT_NO_THROW(DirectoryLock{directory.get_path()});
}

}  // namespace
}  // namespace osgar::testing
