#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <functional>
#include <string>
#include <string_view>

namespace osgar::testing {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

/// Returns the path of a file that tests/fixtures generates, such as "pickles/protocol2.pkl".
std::filesystem::path get_fixture_path(const std::filesystem::path& relative_path);

/// Returns the real-data directory in OSGAR_TEST_DATA, or an empty path if that is unset.
std::filesystem::path get_real_data_directory();

/// Returns the message of the UserError that `action` throws. Fails the test if it throws none.
std::string capture_user_error(const std::function<void()>& action);

/// Creates an empty temporary directory, which the destructor removes.
class TempDir {
 public:
  TempDir();
  ~TempDir();
  TempDir(const TempDir&) = delete;
  TempDir& operator=(const TempDir&) = delete;

  [[nodiscard]] const std::filesystem::path& get_path() const { return path_; }
  /// Writes a file, and returns its full path.
  std::filesystem::path create_file(const std::filesystem::path& relative_path,
                                    std::string_view content);

 private:
  std::filesystem::path path_;
};

}  // namespace osgar::testing

#define OSGAR_REQUIRE_REAL_DATA()                          \
  if (::osgar::testing::get_real_data_directory().empty()) \
  GTEST_SKIP() << "OSGAR_TEST_DATA is not set"
