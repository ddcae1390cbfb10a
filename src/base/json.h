#pragma once

#include <nlohmann/json.hpp>
#include <string>

namespace osgar {

/// Serializes `value`, on one line if `indent` is negative. Strings may come from file names, so
/// invalid UTF-8 is replaced by U+FFFD.
template <typename Json>
std::string dump_json(const Json& value, int indent = -1) {
  return value.dump(indent, ' ', false, Json::error_handler_t::replace);
}

}  // namespace osgar
