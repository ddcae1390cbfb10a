#include <random>

#include "base/file_io.h"
#include "osgar/base/filesystem.h"
#include "support/files.h"
#include "support/parsers.h"

namespace osgar::testing {
namespace {

/// Returns `bytes` after up to three edits, each writing a random byte or a substring of `bytes`.
std::string corrupt_bytes(const std::string& bytes, int iteration, std::mt19937& generator) {
  std::string corrupted_bytes = bytes;
  for (int edit = 0; edit <= iteration % 3; ++edit) {
    const size_t offset = generator() % corrupted_bytes.size();
    const std::string replacement = iteration % 2 == 0
                                        ? std::string(1, static_cast<char>(generator()))
                                        : bytes.substr(generator() % bytes.size(), iteration % 9);
    corrupted_bytes.replace(offset, replacement.size() + generator() % 8 / 7, replacement);
  }
  return corrupted_bytes;
}

TEST(CorruptFiles, EveryParserAcceptsOrRejectsWithoutCrashing) {
  constexpr int kIterationCount = 600;
  std::mt19937 generator(GTEST_FLAG_GET(random_seed));  // --gtest_random_seed, 0 by default
  for (const Parser& parser : get_parsers()) {
    const auto sample_paths = list_directory(get_fixture_path("torch_samples") / parser.name);
    ASSERT_FALSE(sample_paths.empty());
    for (const std::filesystem::path& sample_path : sample_paths) {
      SCOPED_TRACE(sample_path.string());
      const std::string bytes = read_file(sample_path);
      EXPECT_TRUE(parser.accepts_input(bytes));
      int accepted_count = 0;
      for (int iteration = 0; iteration < kIterationCount; ++iteration) {
        accepted_count += parser.accepts_input(corrupt_bytes(bytes, iteration, generator)) ? 1 : 0;
      }
      EXPECT_GT(accepted_count, 0);
      EXPECT_LT(accepted_count, kIterationCount);
    }
  }
}

}  // namespace
}  // namespace osgar::testing
