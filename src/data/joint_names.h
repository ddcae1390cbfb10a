#pragma once

#include <string>

namespace osgar::data {

/// Converts `LShoulder` to `l_shoulder`, and `leftWrist` or `left - wrist` to `left_wrist`.
std::string to_snake_case(const std::string& name);

/// Returns the form in which joint names are compared. `left_wrist`, `LWrist`, `leftwrist` and
/// `WRIST_L` all give `lwrist`.
std::string normalize_joint_name(const std::string& name);

}  // namespace osgar::data
