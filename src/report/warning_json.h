#pragma once

#include "osgar/base/warning.h"

// nlohmann::json finds these functions by argument-dependent lookup.

namespace osgar {

void to_json(auto& json, const Warning& warning) {
  json = {{"code", warning.code}, {"message", warning.message}};
}

void from_json(const auto& json, Warning& warning) {
  json.at("code").get_to(warning.code);
  json.at("message").get_to(warning.message);
}

}  // namespace osgar
