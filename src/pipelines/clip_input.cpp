#include "pipelines/clip_input.h"

#include <numeric>
#include <regex>

#include "base/file_io.h"
#include "base/strings.h"
#include "config/overrides.h"
#include "osgar/base/error.h"
#include "osgar/base/filesystem.h"
#include "osgar/data/formats.h"
#include "run/data.h"
#include "run/directory.h"
#include "run/migration.h"

namespace osgar::pipelines {
namespace {

namespace fs = std::filesystem;

bool is_pickle_file(const fs::path& path) { return has_extension(path, {".pkl", ".pickle"}); }

/// MOT boxes are a table too, but only a manifest names the column `path`.
bool is_manifest_file(const fs::path& path) {
  if (has_extension(path, {".xlsx", ".ods"})) return true;  // its reader asks for a CSV export
  if (!has_extension(path, {".csv", ".tsv", ".txt"})) return false;
  std::string prefix = read_byte_range(path, 0, 1 << 16);
  std::erase(prefix, '\0');  // the high bytes of UTF-16
  return std::regex_search(prefix, std::regex(R"(\bpath\b)", std::regex::icase));
}

run::RuntimeConfig read_runtime_overrides(const InputOptions& options) {
  ConfigSection settings(parse_overrides(options.overrides));
  return run::read_runtime_config(settings);
}

/// Returns the confidence thresholds and the track mode of the run at `model_path`. A model file
/// has none.
ConfigNode read_run_pose_settings(const fs::path& model_path) {
  ConfigNode settings;
  const run::RunDirectory directory(model_path);
  if (!fs::is_directory(model_path) || !directory.is_started()) return settings;
  ConfigNode config = directory.read_settings();
  run::remove_migrated_data_keys(config);
  for (const char* key :
       {"data.min_joint_confidence", "data.min_person_confidence", "data.tracks"}) {
    if (const ConfigNode* value = config.find(key)) settings.set(key, *value);
  }
  return settings;
}

/// Returns the overrides, with defaults for the section `data` that select the input's clips.
ConfigSection make_clip_settings(const InputOptions& options, const std::string& format,
                                 const data::Layout& layout) {
  ConfigNode settings = read_run_pose_settings(options.model_path);
  settings.set("data.format", ConfigNode::make_scalar(format));
  settings.set("data.path", ConfigNode::make_scalar(fs::absolute(options.input_path)));
  settings.set("data.layout", layout.to_config_node());
  if (options.fps) settings.set("data.fps", ConfigNode::make_scalar(fmt::to_string(*options.fps)));
  if (const auto size = parse_frame_size(options.frame_size); size && format == "manifest") {
    const std::array extents = {fmt::to_string(size->width), fmt::to_string(size->height)};
    settings.set("data.frame_size", ConfigNode::make_list(extents));
  }
  settings.merge(parse_overrides(options.overrides));
  return ConfigSection(std::move(settings));
}

/// A pickle stores the frame size of each clip, so a requested size must agree with them.
void check_frame_size(const InputOptions& options, std::span<const data::Clip> clips) {
  const std::optional<data::FrameSize> size = parse_frame_size(options.frame_size);
  for (const data::Clip& clip : clips) {
    if (!size || (clip.width == size->width && clip.height == size->height)) continue;
    throw_user_error(ErrorCode::kVideoInputOptions,
                     "{}: the img_shape of clip {} gives the frame size {}x{}, not {}.",
                     options.input_path.string(), quote_text(clip.id), clip.width, clip.height,
                     options.frame_size);
  }
}

}  // namespace

std::optional<std::string> detect_clip_format(const fs::path& path) {
  if (!fs::is_directory(path)) {
    if (is_pickle_file(path)) return "pyskl";
    return is_manifest_file(path) ? std::optional<std::string>("manifest") : std::nullopt;
  }
  if (path_exists(path / kManifestFile)) return "manifest";
  const std::vector<fs::path> entries = list_directory(path);
  const bool is_mostly_pickles =
      2 * std::ranges::count_if(entries, is_pickle_file) >= std::max(std::ssize(entries), 1L);
  return is_mostly_pickles ? std::optional<std::string>("pyskl") : std::nullopt;
}

ClipInput::ClipInput(const InputOptions& options, const std::string& format)
    : runtime_guard(read_runtime_overrides(options)),
      recognizer(load_recognizer(options.model_path, runtime_guard.get_device())) {
  if (options.window_length || options.window_stride || !options.video_path.empty()) {
    throw_user_error(ErrorCode::kClipListOptions,
                     "{}: lists clips, which define their own frame ranges and videos.",
                     options.input_path.string());
  }
  const inference::Model& model = recognizer.model();
  ConfigSection settings = make_clip_settings(options, format, model.shape.layout);
  std::ignore = run::read_runtime_config(settings);  // marks its keys as read
  ConfigSection data_section = settings.get_section("data");
  const data::DatasetReader read_dataset = data::configure_reader(data_section);
  settings.check_no_unread_keys();
  dataset = read_dataset({.frame_count = model.shape.frame_count,
                          .modality = model.get_input_spec().modality,
                          .frame_source = recognizer.frame_source.get(),
                          .is_unlabeled = true});
  run::check_model_compatibility(model, dataset);
  if (format == "pyskl") check_frame_size(options, dataset.clips);
  log_warnings(dataset.warnings);
  add_model_notes(model, dataset.notes);
}

data::Window make_clip_window(data::Clip clip) {
  std::vector<int64_t> track_ids(clip.people.size());
  std::iota(track_ids.begin(), track_ids.end(), 0);
  return {std::move(clip), std::move(track_ids)};
}

}  // namespace osgar::pipelines
