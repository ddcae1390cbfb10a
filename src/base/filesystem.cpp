#include "osgar/base/filesystem.h"

#include <unistd.h>

#include <algorithm>
#include <iterator>
#include <utility>

#include "base/strings.h"
#include "osgar/base/error.h"

namespace osgar {
namespace fs = std::filesystem;

void require_path(std::string_view key, const fs::path& path, std::string_view description) {
  if (path_exists(path)) return;
  if (!path.empty()) {
    throw_file_error(path, "does not exist, or is inaccessible. Set {} to {}.", key, description);
  }
  throw_user_error("{0} is not set. Add {0}=PATH, the path of {1}.", key, description);
}

bool path_exists(const fs::path& path) {
  std::error_code ignored_error;
  return fs::exists(path, ignored_error);
}

bool has_extension(const fs::path& file, const std::vector<std::string>& extensions) {
  return std::ranges::count(extensions, normalize_name(file.extension().native())) > 0;
}

std::vector<fs::path> list_directory(const fs::path& directory) {
  std::vector<fs::path> paths;
  try {
    for (const fs::directory_entry& entry : fs::directory_iterator(directory)) {
      const std::string name = entry.path().filename();
      if (!name.starts_with('.') && name != "__MACOSX") paths.push_back(entry.path());
    }
  } catch (const fs::filesystem_error& error) {
    throw_file_error(directory, "cannot be listed: {}. Check the path; if an archive, unpack it.",
                     error.code().message());
  }
  std::ranges::sort(paths, natural_less,
                    [](const fs::path& path) { return path.filename().string(); });
  return paths;
}

std::vector<fs::path> list_subdirectories(const fs::path& directory) {
  std::vector<fs::path> paths = list_directory(directory);
  std::error_code ignored_error;
  std::erase_if(paths,
                [&](const fs::path& path) { return !fs::is_directory(path, ignored_error); });
  return paths;
}

std::vector<fs::path> search_directories(const fs::path& root,
                                         const DirectoryPredicate& predicate) {
  constexpr int kMaxSearchDepth = 3;
  // Numbered directories are skipped: there are thousands, and they contain only video frames.
  const auto should_search = [](const fs::path& directory) {
    return !parse_number<int64_t>(directory.filename().native()) &&
           ::access(directory.c_str(), R_OK | X_OK) == 0;
  };
  std::vector<fs::path> candidates = {root};
  for (int depth = 0;; ++depth) {
    std::vector<fs::path> matches;
    std::ranges::copy_if(candidates, std::back_inserter(matches), std::cref(predicate));
    if (!matches.empty() || depth == kMaxSearchDepth) return matches;
    for (const fs::path& parent : std::exchange(candidates, {})) {
      std::ranges::copy_if(list_subdirectories(parent), std::back_inserter(candidates),
                           should_search);
    }
  }
}

fs::path get_unique_match(const std::vector<fs::path>& matches, std::string_view key,
                          const fs::path& root, std::string_view description) {
  if (matches.size() == 1) return matches.front();
  if (matches.empty()) throw_file_error(root, "has no dataset. Set {} to {}.", key, description);
  throw_file_error(root, "both {} and {} could be the dataset. Set {} to one of them.",
                   matches[0].string(), matches[1].string(), key);
}

fs::path find_directory(std::string_view key, const fs::path& root, std::string_view description,
                        const DirectoryPredicate& predicate) {
  require_path(key, root, description);
  return get_unique_match(search_directories(root, predicate), key, root, description);
}

}  // namespace osgar
