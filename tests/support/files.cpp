#include "support/files.h"

#include <cstdlib>

#include "base/file_io.h"
#include "osgar/base/error.h"

namespace osgar::testing {
namespace fs = std::filesystem;

fs::path get_fixture_path(const fs::path& relative_path) { return OSGAR_FIXTURES / relative_path; }

fs::path get_real_data_directory() {
  const char* directory = std::getenv("OSGAR_TEST_DATA");
  return directory != nullptr ? directory : "";
}

std::string capture_user_error(const std::function<void()>& action) {
  try {
    action();
  } catch (const UserError& error) {
    return error.what();
  }
  ADD_FAILURE() << "no UserError was thrown";
  return "";
}

TempDir::TempDir() {
  std::string path_template = fs::temp_directory_path() / "osgar-test-XXXXXX";
  path_ = fs::canonical(::mkdtemp(path_template.data()));
}

TempDir::~TempDir() {
  std::error_code ignored_error;
  fs::remove_all(path_, ignored_error);
}

fs::path TempDir::create_file(const fs::path& relative_path, std::string_view content) {
  write_file(path_ / relative_path, content);
  return path_ / relative_path;
}

}  // namespace osgar::testing
