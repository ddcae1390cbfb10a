#include "sweep/training_index.h"

#include <algorithm>

#include "base/file_io.h"

namespace osgar::sweep {
namespace fs = std::filesystem;

void TrainingIndex::add_run(const std::string& directory_name) const {
  if (fs::exists(path_ / directory_name)) return;
  make_directory(path_);
  write_file(path_ / directory_name, "");
}

std::vector<fs::path> TrainingIndex::list_runs() const {
  std::vector<fs::path> directories;
  for (const fs::directory_entry& entry : fs::directory_iterator(path_)) {
    fs::path directory = runs_directory_ / entry.path().filename();
    if (fs::is_directory(directory)) directories.push_back(std::move(directory));
  }
  std::ranges::sort(directories);
  return directories;
}

}  // namespace osgar::sweep
