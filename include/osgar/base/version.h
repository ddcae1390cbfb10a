#pragma once

#include <string_view>

namespace osgar {

std::string_view get_version();

}  // namespace osgar
