#pragma once

#include <string>

namespace osgar {

/// A condition that can invalidate a result. It is stored with every result that it affects.
struct Warning {
  std::string code;     // a stable snake_case identifier; docs/files.md lists them
  std::string message;  // complete sentences that name the values and the remedy

  bool operator==(const Warning&) const = default;
};

}  // namespace osgar
