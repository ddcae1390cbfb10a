#pragma once

#include <filesystem>
#include <span>
#include <string_view>

namespace osgar::testing {

/// Describes one of osgar's parsers, for the fuzzer and the seeded test of corrupt files.
struct Parser {
  std::string_view name;  // also names its sample directory
  void (*parse_file)(const std::filesystem::path& path);

  /// Returns false if `parse_file` throws a UserError that names the file. Other exceptions
  /// propagate.
  bool accepts_input(std::string_view bytes) const;
};

std::span<const Parser> get_parsers();

}  // namespace osgar::testing
