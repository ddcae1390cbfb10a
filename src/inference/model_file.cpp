#include <algorithm>

#include "base/output_guard.h"
#include "base/strings.h"
#include "config/yaml.h"
#include "osgar/base/error.h"
#include "osgar/inference/model.h"
#include "torch_utils/random.h"
#include "torch_utils/safetensors.h"
#include "torch_utils/tensor_conversion.h"

namespace osgar::inference {
namespace {

using torch_utils::extract_by_prefix;

// docs/files.md describes the format. A change to it needs a new version and a migration.
constexpr int kFormatVersion = 2;
constexpr const char* kVersionKey = "osgar_format";
constexpr const char* kDescriptionKey = "osgar_model";
constexpr const char* kTrainingClipsKey = "lineage.clips";

std::string get_network_prefix(size_t index) { return fmt::format("networks.{}.", index); }
std::string get_holdout_key(size_t index) { return fmt::format("held_out.{}", index); }
std::string get_score_prefix(const Model& model, size_t index) {
  return model.members.size() == 1 ? "score." : fmt::format("score.{}.", index);
}

ClipHashSet read_clip_hashes(const torch_utils::StateDict& tensors, const std::string& name) {
  ClipHashSet hashes;
  if (tensors.contains(name)) hashes.add_hashes(torch_utils::to_vector<int64_t>(tensors.at(name)));
  return hashes;
}

ConfigNode make_description(const Model& model) {
  ConfigNode description = model.spec.config;
  const auto set_scalar = [&](const char* key, auto value) {
    description.set(key, ConfigNode::make_scalar(fmt::to_string(value)));
  };
  description.set("classes", ConfigNode::make_list(model.class_names));
  set_scalar("threshold", model.threshold);
  set_scalar("networks", model.members.size());
  set_scalar("calibration.clips", model.calibration.clip_count);
  set_scalar("calibration.videos", model.calibration.video_count);
  set_scalar("calibration.too_few", model.calibration.is_insufficient);
  description.set("input.layout", model.shape.layout.to_config_node());
  set_scalar("input.frames", model.shape.frame_count);
  set_scalar("input.slots", model.shape.max_person_count);
  set_scalar("input.actions", model.shape.action_count);
  if (const auto [width, height] = model.shape.image_size; width > 0) {
    const std::array image_size = {fmt::to_string(width), fmt::to_string(height)};
    description.set("input.image_size", ConfigNode::make_list(image_size));
  }
  if (model.clip_seconds) set_scalar("input.seconds", *model.clip_seconds);
  if (model.clip_frame_count) set_scalar("input.clip_frames", *model.clip_frame_count);
  set_scalar("lineage.simulated", model.is_synthetic);
  description.set("lineage.classes", ConfigNode::make_list(model.provenance.class_names));
  return description;
}

Model read_description(const std::string& yaml, const std::string& model_path) {
  ConfigSection description(parse_yaml(yaml, model_path));
  Model model{.spec = read_model_spec(description)};
  description.read("classes", model.class_names);
  if (description.find_node("threshold") == nullptr)
    throw_user_error("{}: the key \"threshold\" is missing. The file was edited.", model_path);
  description.read("threshold", model.threshold);
  int64_t network_count = 1;  // version 1 has neither this key nor a calibration
  description.read("networks", network_count, make_closed_range(1, openset::kMaxNetworkCount));
  model.members.resize(network_count);
  ConfigSection calibration = description.get_section("calibration");
  calibration.read("clips", model.calibration.clip_count, make_range_at_least(0));
  calibration.read("videos", model.calibration.video_count, make_range_at_least(0));
  calibration.read("too_few", model.calibration.is_insufficient);
  ConfigSection input = description.get_section("input");
  model.shape = {.layout = data::read_layout(input), .class_count = std::ssize(model.class_names)};
  input.read("frames", model.shape.frame_count, make_closed_range(1, data::kMaxFrameCount));
  input.read("slots", model.shape.max_person_count, make_closed_range(1, data::kMaxPersonCount));
  input.read("actions", model.shape.action_count, make_closed_range(0, 4096));
  input.read("seconds", model.clip_seconds, make_range_above(0));
  input.read("clip_frames", model.clip_frame_count, make_range_at_least(1));
  model.shape.image_size =
      data::read_image_size(input, "image_size", data::kImageSizeRange).value_or(data::ImageSize());
  ConfigSection provenance = description.get_section("lineage");
  provenance.read("simulated", model.is_synthetic);
  provenance.read("classes", model.provenance.class_names);
  description.check_no_unread_keys();
  // Only an RGB model may have an image size: make_clip_tensors() attaches videos if it is set.
  if (model.shape.class_count * model.shape.frame_count * model.shape.max_person_count == 0 ||
      model.get_input_spec().uses_rgb() != (model.shape.image_size.width > 0)) {
    throw_user_error(
        "{}: invalid classes ({}), frames ({}), slots ({}) or image width ({}). The file was "
        "edited.",
        model_path, model.shape.class_count, model.shape.frame_count, model.shape.max_person_count,
        model.shape.image_size.width);
  }
  return model;
}

/// Throws UserError if `model` describes a layer wider than every one of `tensors`. The exact
/// shapes are compared only after the network is built, which could otherwise allocate gigabytes.
void check_layer_widths(const Model& model, const torch_utils::StateDict& tensors,
                        const std::string& model_path) {
  int64_t max_width = 1024;  // a network up to this width is cheap to build
  for (const auto& [name, tensor] : tensors) {
    for (const int64_t size : tensor.sizes()) max_width = std::max(max_width, size);
  }
  const auto check_width = [&](std::string_view name, int64_t width) {
    if (width <= max_width) return;
    throw_file_error(model_path,
                     "its metadata describes a larger network than its tensors: {} is {}. The file "
                     "was edited.",
                     name, width);
  };
  check_width("the class count", model.shape.class_count);
  for (const char* key :
       {"model.width", "model.feed_forward", "model.key_width", "model.prototypes"}) {
    if (const ConfigNode* node = model.spec.config.find(key))
      check_width(key, parse_number<int64_t>(node->text).value_or(0));
  }
}

}  // namespace

void save_model(const Model& model, const std::filesystem::path& path) {
  torch_utils::TensorFile file{.metadata = {{kVersionKey, fmt::to_string(kFormatVersion)},
                                            {kDescriptionKey, make_description(model).to_yaml()}}};
  for (size_t i = 0; i < model.members.size(); ++i) {
    const auto& [network, score, holdout] = model.members[i];
    torch_utils::insert_with_prefix(file.tensors, get_network_prefix(i), network->get_state_dict());
    torch_utils::insert_with_prefix(file.tensors, get_score_prefix(model, i), score->state);
    if (!holdout.hashes.empty()) file.tensors[get_holdout_key(i)] = at::tensor(holdout.hashes);
  }
  file.tensors[kTrainingClipsKey] = at::tensor(model.provenance.clip_hashes.hashes);
  torch_utils::write_safetensors(path, file);
}

Model load_model(const std::filesystem::path& path, at::Device device) {
  const std::string model_path =
      std::filesystem::is_directory(path) ? path / outputs::kModelFile : path;
  torch_utils::TensorFile file = torch_utils::read_safetensors(model_path);
  const std::optional<int> version = parse_number<int>(file.metadata[kVersionKey]);
  if (!version || !file.tensors.contains(kTrainingClipsKey))
    throw_user_error("{}: is not an osgar model. Expected a run's {}.", model_path,
                     outputs::kModelFile);
  if (*version > kFormatVersion)
    throw_user_error("{}: has format version {}, but this osgar reads up to {}. Update osgar.",
                     model_path, *version, kFormatVersion);
  Model model = read_description(file.metadata[kDescriptionKey], model_path);
  if (!extract_by_prefix(file.tensors, get_network_prefix(model.members.size())).empty())
    throw_user_error("{}: has more networks than the {} in its metadata. The file was edited.",
                     model_path, model.members.size());
  for (const auto& [name, tensor] : extract_by_prefix(file.tensors, "networks.")) {
    if (std::isfinite(tensor.sum().item<double>())) continue;
    throw_user_error(
        "{}: tensor \"networks.{}\" is not finite. The file is corrupt; copy it again.", model_path,
        name);
  }
  const torch_utils::GeneratorStateGuard generator_guard(at::kCPU);  // layers initialize randomly
  for (size_t i = 0; i < model.members.size(); ++i) {
    auto& [network, score, holdout] = model.members[i];
    const auto network_tensors = extract_by_prefix(file.tensors, get_network_prefix(i));
    check_layer_widths(model, network_tensors, model_path);
    network = openset::Network(model.spec.network_spec, model.shape);
    torch_utils::copy_tensors(network_tensors, network->get_state_dict(), model_path);
    network->to(device);
    network->eval();
    score = model.spec.score_spec();
    score->state = extract_by_prefix(file.tensors, get_score_prefix(model, i));
    holdout = read_clip_hashes(file.tensors, get_holdout_key(i));
  }
  model.provenance.clip_hashes = read_clip_hashes(file.tensors, kTrainingClipsKey);
  return model;
}

}  // namespace osgar::inference
