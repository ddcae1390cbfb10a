#include "support/parsers.h"

#include <sys/mman.h>
#include <unistd.h>

#include <fstream>

#include "data/pose/pose_tables.h"
#include "data/pose/pyskl_poses.h"
#include "data/readers/cad_annotations.h"
#include "data/readers/volleyball_annotations.h"
#include "io/csv_table.h"
#include "io/pickle/value.h"
#include "osgar/base/error.h"
#include "osgar/data/pose/pose_json.h"
#include "torch_utils/safetensors.h"

namespace osgar::testing {
namespace fs = std::filesystem;
namespace {

constexpr std::string_view kDescriptorDirectory = "/proc/self/fd/";

bool try_action(const std::function<void()>& action) {
  try {
    action();
    return true;
  } catch (const UserError& error) {
    if (!std::string_view(error.what()).starts_with(kDescriptorDirectory)) {
      throw std::logic_error(std::string("UserError does not start with the input path: ") +
                             error.what());
    }
    return false;
  }
}

/// Calls every accessor on `value` and its descendants. `remaining_visit_count` bounds cycles.
void visit_value(const io::PickleValue& value, int& remaining_visit_count) {
  if (--remaining_visit_count < 0) return;
  if (value.is_dict()) {
    for (const auto& [key, child] : value.get_entries()) visit_value(child, remaining_visit_count);
    return;
  }
  try_action([&] { std::ignore = value.to_int(); });
  try_action([&] {
    if (value.to_vector<float>().size() != value.to_vector<int64_t>().size()) {
      throw std::logic_error("to_vector<float>() and to_vector<int64_t>() return different sizes");
    }
  });
  try_action([&] {
    for (const io::PickleValue& item : value.get_items()) visit_value(item, remaining_visit_count);
  });
}

void read_pickle(const fs::path& path) {
  int remaining_visit_count = 30;
  visit_value(io::PickleValue::load(path), remaining_visit_count);
}

void read_annotations(const fs::path& path) {
  if (!try_action([&] { data::read_volleyball_annotations({"1", path}); })) {
    data::vote_cad_labels("1", data::read_cad_frames({"1", path}));
  }
}

void read_manifest(const fs::path& path) {
  const io::CsvTable table(path, std::array<std::string, 2>{"path", "label"});
  for (const io::CsvRow& row : table.get_rows()) {
    std::ignore = table.get_integer(row, "first_frame");
  }
}

constexpr Parser kParsers[] = {
    {"pickle", read_pickle},
    {"safetensors", [](const fs::path& path) { torch_utils::read_safetensors(path); }},
    {"annotations", read_annotations},
    {"manifest", read_manifest},
    {"poses", [](const fs::path& path) { data::read_pose_json(path, std::nullopt); }},
    {"labels", [](const fs::path& path) { data::read_ultralytics_labels(path, 0, {}); }},
    {"mot", [](const fs::path& path) { data::read_mot_boxes(path, {}); }},
    {"pyskl",
     [](const fs::path& path) { data::read_pyskl_poses(io::PickleValue::load(path), 2, {}); }},
};

}  // namespace

bool Parser::accepts_input(std::string_view bytes) const {
  static const fs::path path =
      fmt::format("{}{}", kDescriptorDirectory, ::memfd_create("input", 0));
  std::ofstream(path, std::ios::binary) << bytes;
  return try_action([&] { parse_file(path); });
}

std::span<const Parser> get_parsers() { return kParsers; }

}  // namespace osgar::testing
