#pragma once

#include <exception>
#include <filesystem>
#include <optional>
#include <string>

namespace osgar::run {

/// Holds the error that ended a training process. A sweep reads it from a JSON file.
struct Failure {
  std::string message;
  bool is_internal = false;  // false for a user error
};

/// Classifies an exception other than UserError. File system errors and allocation failures, on
/// the CPU or a GPU, are user errors, and all others are internal.
Failure describe_failure(const std::exception& error);

void write_failure(const std::filesystem::path& path, const Failure& failure);

/// Returns the failure stored at `path`, or nullopt if the file is missing or corrupt.
std::optional<Failure> read_failure(const std::filesystem::path& path);

}  // namespace osgar::run
