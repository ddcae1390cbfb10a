#pragma once

#include <filesystem>
#include <functional>
#include <string_view>
#include <vector>

namespace osgar {

/// Throws UserError unless `path`, the value of `key`, is set and exists.
/// `description` names the expected content in the message.
void require_path(std::string_view key, const std::filesystem::path& path,
                  std::string_view description);

/// Returns whether `path` exists. Unlike std::filesystem::exists, it returns false on an error.
bool path_exists(const std::filesystem::path& path);

/// Returns whether `file` has one of the lowercase `extensions`, such as ".json", in any case.
bool has_extension(const std::filesystem::path& file, const std::vector<std::string>& extensions);

/// These return the entries of `directory` in natural order, except hidden ones and __MACOSX.
std::vector<std::filesystem::path> list_directory(const std::filesystem::path& directory);
std::vector<std::filesystem::path> list_subdirectories(const std::filesystem::path& directory);

using DirectoryPredicate = std::function<bool(const std::filesystem::path&)>;

/// Returns the shallowest directories that satisfy `predicate`: `root`, or else those up to three
/// levels below it, since archives unpack into their own subdirectories.
std::vector<std::filesystem::path> search_directories(const std::filesystem::path& root,
                                                      const DirectoryPredicate& predicate);

/// Returns the only match below `root`, the value of `key`. Throws UserError for none or several.
std::filesystem::path get_unique_match(const std::vector<std::filesystem::path>& matches,
                                       std::string_view key, const std::filesystem::path& root,
                                       std::string_view description);

std::filesystem::path find_directory(std::string_view key, const std::filesystem::path& root,
                                     std::string_view description,
                                     const DirectoryPredicate& predicate);

}  // namespace osgar
