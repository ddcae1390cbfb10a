#include "osgar/data/pose/pose_options.h"

#include "base/strings.h"
#include "data/pose/input_layout.h"

namespace osgar::data {

PoseOptions read_pose_options(ConfigSection& section) {
  PoseOptions options;
  section.read("input_layout", options.input_joints);
  if (options.input_joints.size() == 1) {
    const std::string name = options.input_joints[0];
    options.input_joints = find_layout_joints(name);
    if (options.input_joints.empty()) {
      section.throw_invalid_value(
          "input_layout", fmt::format("is {}, but must be a layout or a list of joint names. {}",
                                      quote_text(name), format_choices(name, list_layout_names())));
    }
  }
  section.read("min_joint_confidence", options.min_joint_confidence, make_range_at_least(0));
  section.read("min_person_confidence", options.min_person_confidence, make_range_at_least(0));
  section.read_enum("tracks", options.track_mode, {"auto", "keep", "link"});
  section.read_enum("frame_numbers", options.frame_numbering, {"auto", "name", "order"});
  return options;
}

}  // namespace osgar::data
