#include "base/file_io.h"
#include "base/hash.h"
#include "base/output_guard.h"
#include "base/strings.h"
#include "data/readers/manifest_rows.h"
#include "pipelines/pose_extractor.h"

namespace osgar::pipelines {
namespace {

namespace fs = std::filesystem;

/// Returns the row's relative path + ".json", or a hashed path for a video in another directory.
fs::path get_pose_file_name(const data::ManifestRow& row) {
  std::string relative_path = row.name;
  if (relative_path.starts_with('/') || relative_path.starts_with('.')) {
    const uint64_t hash = hash_combine(0, relative_path) >> 32;
    relative_path = fmt::format("{:08x}/{}", hash, row.video_path.filename().string());
  }
  return relative_path.substr(0, relative_path.find_last_not_of('/') + 1) + ".json";
}

}  // namespace

int64_t extract_manifest(PoseExtractor& extractor, const fs::path& manifest_path,
                         const fs::path& output_directory) {
  const io::CsvTable table = data::open_manifest(manifest_path, {.is_unlabeled = true});
  std::vector<std::string> columns = table.get_columns();
  std::erase(columns, "");
  // A manifest for training is validated now, because extraction may take hours.
  const data::ManifestOptions options{.is_unlabeled = !find_name(columns, "label") ||
                                                      !find_name(columns, "split") ||
                                                      !find_name(columns, "video")};
  if (!find_name(columns, "frames")) columns.emplace_back("frames");
  io::CsvWriter writer;
  for (const std::string& column : columns) writer << column;
  writer.end_row();
  const fs::path directory = fs::weakly_canonical(fs::absolute(output_directory));
  ExtractionJobs jobs;
  for (const auto& row : data::read_manifest_rows(table, /*includes_test_clips=*/true, options)) {
    fs::path poses_path = row.poses_path;
    if (poses_path.empty()) {
      poses_path = directory / get_pose_file_name(row);
      auto& job = jobs.try_emplace(poses_path, ExtractionJob{row.video_path}).first->second;
      job.ranges.emplace_back(row.first_frame.value_or(0), row.last_frame.value_or(INT64_MAX));
    }
    for (const std::string& column : columns) {
      const fs::path& path = column == "path" ? poses_path : row.video_path;
      writer << (column == "path" || column == "frames"
                     ? path.lexically_relative(directory).string()
                     : table.get_text(*row.cells, column));
    }
    writer.end_row();
  }
  const DirectoryLock lock(output_directory);
  check_output_path(output_directory / kManifestFile, OutputKind::kManifest, writer.get_text());
  extract_videos(extractor, jobs);
  write_file(output_directory / kManifestFile, writer.get_text());
  return std::ssize(jobs);
}

}  // namespace osgar::pipelines
