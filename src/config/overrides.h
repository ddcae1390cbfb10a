#pragma once

#include "osgar/config/node.h"

namespace osgar {

/// Parses `key=value` arguments. A value is YAML if it starts with a bracket, and otherwise text.
ConfigNode parse_overrides(std::span<const std::string> arguments);

}  // namespace osgar
