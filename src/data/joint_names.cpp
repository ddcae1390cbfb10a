#include "data/joint_names.h"

#include <fmt/ranges.h>

#include "base/strings.h"

namespace osgar::data {

std::string to_snake_case(const std::string& name) {
  const auto is_upper = [&](size_t i) { return name[i] >= 'A' && name[i] <= 'Z'; };
  const auto is_lower = [&](size_t i) { return name[i] >= 'a' && name[i] <= 'z'; };
  std::string separated_name;
  for (size_t i = 0; i < name.size(); ++i) {
    if (i > 0 && is_upper(i) && (is_lower(i - 1) || (is_upper(i - 1) && is_lower(i + 1))))
      separated_name += '_';
    separated_name += name[i];
  }
  const std::string normalized_name = normalize_name(separated_name);
  return fmt::to_string(fmt::join(split_text(normalized_name, "_"), "_"));
}

std::string normalize_joint_name(const std::string& name) {
  const std::string snake_case_name = to_snake_case(name);
  std::string side;
  std::string body_part;
  for (std::string_view word : split_text(snake_case_name, "_.")) {
    for (const std::string_view side_name : {"left", "right"}) {
      if (!word.starts_with(side_name) && word != side_name.substr(0, 1)) continue;
      side += word.front();
      word.remove_prefix(std::min(word.size(), side_name.size()));
    }
    body_part += word;
  }
  return side + body_part;
}

}  // namespace osgar::data
