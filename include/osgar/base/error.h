#pragma once

#include <fmt/format.h>

#include <cstdint>
#include <filesystem>
#include <stdexcept>
#include <utility>

namespace osgar {

/// Identifies an error whose remedy depends on the front end. Library messages name no
/// command-line flag or command: the program maps the code to a hint, and appends that.
enum class ErrorCode : uint8_t {
  kGeneric,
  kOutputPath,
  kTrainingDiverged,
  kNotARun,
  kIncompleteRun,
  kUnknownScore,
  kCorruptScoreState,
  kNonFiniteScore,
  kUnknownVideo,
  kPosesNotExtracted,
  kFrameSize,
  kVideoRequired,
  kVideoInputOptions,
  kFrameIndex,
  kFrameRequiresImage,
  kMissingRenderInput,
  kUnknownClip,
  kClipOptions,
  kMissingSweepRuns,
  kSweepBaseKey,
  kSlurmUnavailable,
  kSlurmSubmission,
  kSlurmTableSubmission,
  kClipListOptions,
  kMissingClipId,
  kDatasetNotExtracted,
  kUnknownDataPath,
};

/// Reports invalid input. The program prints the message and exits with status 2, so the message
/// names the file or key, the cause and the remedy.
class UserError : public std::runtime_error {
 public:
  explicit UserError(const std::string& message, ErrorCode code = ErrorCode::kGeneric)
      : std::runtime_error(message), code_(code) {}
  [[nodiscard]] ErrorCode get_code() const { return code_; }

 private:
  ErrorCode code_;
};

template <typename... Args>
[[noreturn]] void throw_user_error(ErrorCode code, fmt::format_string<Args...> format,
                                   Args&&... args) {
  throw UserError(fmt::format(format, std::forward<Args>(args)...), code);
}

template <typename... Args>
[[noreturn]] void throw_user_error(fmt::format_string<Args...> format, Args&&... args) {
  throw UserError(fmt::format(format, std::forward<Args>(args)...));
}

/// Throws UserError with the message `<path>: <formatted text>`.
template <typename... Args>
[[noreturn]] void throw_file_error(const std::filesystem::path& path,
                                   fmt::format_string<Args...> format, Args&&... args) {
  throw UserError(path.string() + ": " + fmt::format(format, std::forward<Args>(args)...));
}

}  // namespace osgar
