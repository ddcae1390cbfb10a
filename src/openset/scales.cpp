#include "openset/scales.h"

#include <fmt/ranges.h>

#include "base/strings.h"

namespace osgar::openset {

std::vector<size_t> read_scale_indices(ConfigSection& section, const BackboneSpec& backbone) {
  const std::vector<std::string>& scale_names = backbone.scales;
  std::vector<std::string> selected_names = scale_names;
  section.read("scales", selected_names);
  if (selected_names.empty())
    section.throw_invalid_value(
        "scales", fmt::format("is empty. Choose from: {}.", fmt::join(scale_names, ", ")));
  for (const std::string& name : selected_names) {
    if (find_name(scale_names, name)) continue;
    section.throw_invalid_value("scales", fmt::format("has the invalid name \"{}\". {}", name,
                                                      format_choices(name, scale_names)));
  }
  std::vector<size_t> scale_indices;
  for (size_t i = 0; i < scale_names.size(); ++i) {
    if (find_name(selected_names, scale_names[i])) scale_indices.push_back(i);
  }
  return scale_indices;
}

}  // namespace osgar::openset
