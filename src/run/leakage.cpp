#include "run/leakage.h"

#include <set>

#include "base/strings.h"
#include "osgar/base/error.h"

namespace osgar::run {
namespace {

std::set<int64_t> collect_clip_hashes(const Subset& subset) {
  std::set<int64_t> hashes(subset.fingerprints.begin(), subset.fingerprints.end());
  hashes.insert(subset.clip_id_hashes.begin(), subset.clip_id_hashes.end());
  return hashes;
}

std::vector<std::string> find_clip_ids(const Subset& subset, const auto& predicate) {
  std::vector<std::string> clip_ids;
  for (size_t i = 0; i < subset.clip_ids.size(); ++i) {
    if (!predicate(subset.fingerprints[i]) && !predicate(subset.clip_id_hashes[i])) continue;
    clip_ids.push_back(subset.clip_ids[i]);
  }
  return clip_ids;
}

}  // namespace

std::optional<Warning> check_duplicates(const OpenSetData& data) {
  const std::set<int64_t> training_hashes = collect_clip_hashes(data.train);
  const auto clip_ids =
      find_clip_ids(data.test, [&](int64_t hash) { return training_hashes.contains(hash); });
  if (clip_ids.empty()) return std::nullopt;
  return Warning{"duplicate_clips",
                 fmt::format("{} of the clips to evaluate, such as {}, are identical to a training "
                             "clip, which inflates the metrics.",
                             clip_ids.size(), clip_ids.front())};
}

void check_no_leakage(const inference::TrainingProvenance& provenance, const OpenSetData& data,
                      const std::filesystem::path& model_path) {
  const auto throw_leakage_error = [&](const std::string& leaked_data) {
    throw_file_error(
        model_path,
        "was trained on {}. Use a model trained on this split, with the same split.evaluate_on.",
        leaked_data);
  };
  for (const std::string& class_name : data.excluded_classes) {
    if (!find_name(provenance.class_names, class_name)) continue;
    throw_leakage_error(fmt::format("\"{}\", which is an unknown class of this split", class_name));
  }
  const auto was_trained_on = [&](int64_t hash) { return provenance.clip_hashes.contains(hash); };
  // A duplicate within `data` is only a warning: see check_duplicates().
  const std::set<int64_t> training_hashes = collect_clip_hashes(data.train);
  const auto ids = find_clip_ids(data.test, [&](int64_t hash) {
    return was_trained_on(hash) && !training_hashes.contains(hash);
  });
  if (!ids.empty()) {
    throw_leakage_error(fmt::format("{} of the clips to evaluate, such as {}", ids.size(), ids[0]));
  }
  if (std::ranges::any_of(data.unknown_clip_id_hashes, was_trained_on)) {
    throw_leakage_error("clips of this split's unknown classes, under other class names");
  }
}

}  // namespace osgar::run
