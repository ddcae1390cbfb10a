#include "data/readers/manifest_rows.h"

#include <regex>

#include "base/strings.h"
#include "data/pose/input_layout.h"
#include "data/video_files.h"
#include "osgar/base/error.h"
#include "osgar/base/filesystem.h"
#include "osgar/data/pose/pose_sequence.h"
#include "osgar/data/readers/track_utils.h"

namespace osgar::data {
namespace fs = std::filesystem;
namespace {

using Names = std::vector<std::string>;
using Subset = ManifestRow::Subset;

const Names kRequiredColumns = {"path", "label", "split", "video"};
const Names kOptionalColumns = {"first_frame", "last_frame", "width",       "height",
                                "fps",         "frames",     "input_layout"};

Names list_required_columns(const ManifestOptions& options) {
  if (options.is_unlabeled) return {"path"};
  Names columns = kRequiredColumns;
  if (options.video_pattern) std::erase(columns, "video");
  return columns;
}

/// Normalizes `path`, which may have Windows separators.
std::string normalize_path(std::string path) {
  std::ranges::replace(path, '\\', '/');
  return fs::path(path).lexically_normal().string();
}

/// Resolves the path in `column`, if any, against the manifest's directory. A final symlink is not
/// followed, because its name gives the file type.
fs::path resolve_path(const io::CsvTable& table, const io::CsvRow& cells, std::string_view column) {
  const std::string text = table.get_text(cells, column);
  if (text.empty()) return {};
  const fs::path path = fs::absolute(table.get_path()).parent_path() / normalize_path(text);
  return fs::weakly_canonical(path.parent_path()) / path.filename();
}

Subset read_subset(const io::CsvTable& table, const io::CsvRow& cells) {
  const Names spellings = {"train", "training", "val", "valid", "validation", "test", "testing"};
  const std::string text = table.get_text(cells, "split");
  const std::optional<int> index = find_name(spellings, text);
  if (!index) {
    table.throw_row_error(cells, fmt::format("split is {}, but must be train, validation or test.",
                                             quote_text(text)));
  }
  return *index < 2 ? Subset::kTrain : *index < 5 ? Subset::kValidation : Subset::kTest;
}

Names read_input_joints(const io::CsvTable& table, const io::CsvRow& cells) {
  const std::string name = table.get_text(cells, "input_layout");
  if (name.empty()) return {};
  Names joints = find_layout_joints(name);
  if (!joints.empty()) return joints;
  table.throw_row_error(
      cells, fmt::format("input_layout is {}, which is not a layout. {}", quote_text(name),
                         format_choices(name, list_layout_names())));
}

ManifestRow read_row(const io::CsvTable& table, const io::CsvRow& cells,
                     const ManifestOptions& options) {
  for (const std::string& column : list_required_columns(options)) {
    if (!table.get_text(cells, column).empty()) continue;
    table.throw_row_error(cells, fmt::format("has no {}. Set it, or remove the row.", column));
  }
  ManifestRow row{
      .cells = &cells,
      .name = normalize_path(table.get_text(cells, "path")),
      .poses_path = resolve_path(table, cells, "path"),
      .video_path = resolve_path(table, cells, "frames"),
      .label = options.is_unlabeled ? std::string(kUnlabeledClass) : table.get_text(cells, "label"),
      .video_name = table.get_text(cells, "video"),
      .subset = options.is_unlabeled ? Subset::kTrain : read_subset(table, cells),
      .first_frame = table.get_integer(cells, "first_frame"),
      .last_frame = table.get_integer(cells, "last_frame"),
      .fps = table.get_number(cells, "fps"),
      .input_joints = read_input_joints(table, cells)};
  if (row.video_name.empty()) row.video_name = row.name;
  if (options.video_pattern)
    row.video_name = options.video_pattern->extract_video_name(row.video_name);
  if (row.fps && (*row.fps < kFpsRange.minimum || *row.fps > kFpsRange.maximum)) {
    table.throw_row_error(cells, fmt::format("fps is {}, but must be {} to {}.", *row.fps,
                                             kFpsRange.minimum, kFpsRange.maximum));
  }
  const std::optional<int64_t> width = table.get_integer(cells, "width");
  const std::optional<int64_t> height = table.get_integer(cells, "height");
  if (!width && !height) return row;  // below, an unset optional compares less than 0
  if (width <= 0 || height <= 0) table.throw_row_error(cells, "width and height must both be > 0.");
  row.frame_size = {static_cast<float>(width.value_or(0)), static_cast<float>(height.value_or(0))};
  return row;
}

/// Sets `field` to the smallest spelling of its normalized name, independently of the row order.
void unify_spellings(std::vector<ManifestRow>& rows, std::string ManifestRow::* field) {
  std::map<std::string, std::string> spellings;
  for (const ManifestRow& row : rows) {
    const auto entry = spellings.try_emplace(normalize_name(row.*field), row.*field).first;
    entry->second = std::min(entry->second, row.*field);
  }
  for (ManifestRow& row : rows) row.*field = spellings[normalize_name(row.*field)];
}

void check_subsets_disjoint(const io::CsvTable& table, std::span<const ManifestRow> rows) {
  std::map<std::string, Subset> subset_by_video;
  std::map<fs::path, const ManifestRow*> first_row_by_file;
  for (const ManifestRow& row : rows) {
    if (subset_by_video.try_emplace(row.video_name, row.subset).first->second != row.subset) {
      table.throw_row_error(
          *row.cells,
          fmt::format("video {} has another split in an earlier row. Keep each video in one split.",
                      quote_text(row.video_name)));
    }
    for (const fs::path& file : {row.poses_path, row.video_path}) {
      // A column `frames` may contain a frame count instead, which a keypoint model ignores.
      if (file.empty() || (parse_number<int64_t>(file.filename().native()) && !path_exists(file)))
        continue;
      const ManifestRow* other_row =
          first_row_by_file.try_emplace(fs::weakly_canonical(file), &row).first->second;
      if (other_row->subset == row.subset) continue;
      table.throw_row_error(
          *row.cells,
          fmt::format(
              "{} is also in video {}, which has another split. Keep each file in one split.",
              file.string(), quote_text(other_row->video_name)));
    }
  }
}

/// Throws UserError if two videos share frames: validation and calibration split by video.
void check_overlaps(const io::CsvTable& table, std::span<const ManifestRow> rows) {
  const auto get_first_frame = [](const auto* row) { return row->first_frame.value_or(0); };
  const auto get_last_frame = [](const auto* row) { return row->last_frame.value_or(INT64_MAX); };
  std::map<fs::path, std::vector<const ManifestRow*>> rows_by_file;
  for (const ManifestRow& row : rows) rows_by_file[row.poses_path].push_back(&row);
  for (auto& [file, file_rows] : rows_by_file) {
    std::ranges::stable_sort(file_rows, {}, get_first_frame);
    for (const ManifestRow* latest_row = file_rows.front(); const ManifestRow* row : file_rows) {
      // Adjacent ranges are often written with a shared boundary frame, which is allowed.
      const bool is_overlapping = get_first_frame(row) < get_last_frame(latest_row) ||
                                  get_first_frame(row) == get_first_frame(latest_row);
      if (row->video_name != latest_row->video_name && is_overlapping) {
        table.throw_row_error(
            *row->cells, fmt::format("shares frames of {} with video {}. Assign both to one video.",
                                     row->name, quote_text(latest_row->video_name)));
      }
      if (get_last_frame(row) > get_last_frame(latest_row)) latest_row = row;
    }
  }
}

/// Returns the first of the normalized `columns` with one of the `boundary_words`, which may be
/// joined to a unit: `end_time`, `frameStart`, `tStop`.
std::optional<std::string> find_range_column(const Names& columns,
                                             std::string_view boundary_words) {
  constexpr size_t kMaxWordBytes = 32;
  constexpr std::string_view kUnit =
      "(frames?|clip|time|sec|seconds|ms|id|idx|index|no|num|number)";
  const std::regex pattern(fmt::format("(f|t|{0})?({1}){0}*", kUnit, boundary_words));
  for (const std::string& column : columns) {
    for (const std::string_view word : split_text(column, "_()[]./:#")) {
      if (word.size() <= kMaxWordBytes && std::regex_match(word.begin(), word.end(), pattern))
        return column;
    }
  }
  return std::nullopt;
}

}  // namespace

io::CsvTable open_manifest(const fs::path& file, const ManifestOptions& options) {
  io::CsvTable table(file, list_required_columns(options));
  // A frame range in a misnamed column would be ignored, and each clip would span its whole file.
  constexpr std::pair<const char*, const char*> kRangeAliases[] = {
      {"first_frame", "start|first|begin|from|onset|range"},
      {"last_frame", "end|last|stop|to|until|final|finish"}};
  const Names unused_columns = list_unused_columns(table);
  for (const auto& [expected_column, boundary_words] : kRangeAliases) {
    if (find_name(table.get_columns(), expected_column)) continue;
    if (const auto column = find_range_column(unused_columns, boundary_words)) {
      throw_file_error(
          file,
          "has a column {}. Name a frame range first_frame and last_frame. If the column is "
          "not a range, rename or remove it.",
          quote_text(*column));
    }
  }
  return table;
}

Names list_unused_columns(const io::CsvTable& table) {
  Names columns = table.get_columns();
  std::erase_if(columns, [](const std::string& name) {
    return name.empty() || find_name(kRequiredColumns, name) || find_name(kOptionalColumns, name);
  });
  return columns;
}

std::vector<ManifestRow> read_manifest_rows(const io::CsvTable& table, bool includes_test_clips,
                                            const ManifestOptions& options) {
  std::vector<ManifestRow> rows;
  for (const io::CsvRow& cells : table.get_rows()) rows.push_back(read_row(table, cells, options));
  unify_spellings(rows, &ManifestRow::label);
  unify_spellings(rows, &ManifestRow::video_name);
  check_subsets_disjoint(table, rows);
  if (!options.is_unlabeled) check_overlaps(table, rows);
  const auto is_test = [](const ManifestRow& row) { return row.subset == Subset::kTest; };
  if (!includes_test_clips) std::erase_if(rows, is_test);

  std::map<fs::path, bool> is_video_by_path;
  for (ManifestRow& row : rows) {
    const fs::path path = row.poses_path;
    if (!path_exists(path)) {
      table.throw_row_error(
          *row.cells,
          fmt::format("{} does not exist. Paths are relative to the manifest.", path.string()));
    }
    if (!is_video_by_path.contains(path)) is_video_by_path[path] = is_video_source(path);
    if (is_video_by_path[path]) row.video_path = std::exchange(row.poses_path, {});
  }
  return rows;
}

}  // namespace osgar::data
