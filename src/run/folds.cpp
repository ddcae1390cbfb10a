#include "run/folds.h"

#include <ATen/ATen.h>

#include "openset/folds.h"

namespace osgar::run {
namespace {

int64_t get_fold_count(const inference::Model& model) {
  constexpr int64_t kFoldCountForOneNetwork = 5;
  if (model.members.size() > 1) return std::ssize(model.members);
  const int64_t network_count = std::ssize(model.calibration_networks);
  return network_count == 1 ? kFoldCountForOneNetwork : network_count;
}

}  // namespace

void assign_holdout_folds(inference::Model& model, const Subset& subset) {
  inference::ClipHashSet& clip_hashes = model.provenance.clip_hashes;
  if (const int64_t fold_count = get_fold_count(model); fold_count > 1) {
    const at::Tensor fold_indices = openset::assign_stratified_group_folds(
        merge_duplicate_videos(subset), subset.clips.labels, fold_count);
    const at::Tensor class_clip_counts = at::bincount(subset.clips.labels);
    std::vector<std::vector<int64_t>> fold_hashes(fold_count);
    for (size_t i = 0; i < subset.clip_id_hashes.size(); ++i) {
      const int64_t hash = subset.clip_id_hashes[i];
      if (clip_hashes.contains(hash) || clip_hashes.contains(subset.fingerprints[i])) continue;
      // Every member must train on the only clip of a class.
      if (class_clip_counts.const_data_ptr<int64_t>()[subset.labels[i]] == 1) continue;
      fold_hashes[fold_indices.const_data_ptr<int64_t>()[i]].push_back(hash);
    }
    const auto hold_out_folds = [&](std::span<inference::EnsembleMember> networks) {
      for (size_t i = 0; i < networks.size(); ++i)
        networks[i].holdout_hashes.add_hashes(fold_hashes[i % fold_count]);
    };
    if (model.members.size() > 1) hold_out_folds(model.members);
    hold_out_folds(model.calibration_networks);
  }
  clip_hashes.add_hashes(subset.fingerprints);
  clip_hashes.add_hashes(subset.clip_id_hashes);
}

at::Tensor make_holdout_mask(const inference::EnsembleMember& member, const Subset& subset) {
  const at::Tensor mask = at::empty({std::ssize(subset.clip_id_hashes)}, at::kBool);
  std::ranges::transform(subset.clip_id_hashes, mask.data_ptr<bool>(),
                         [&](int64_t hash) { return member.holdout_hashes.contains(hash); });
  return mask & ~mask.all();
}

at::Tensor get_training_indices(const inference::EnsembleMember& member, const Subset& subset) {
  return openset::get_true_indices(~make_holdout_mask(member, subset));
}

at::Tensor merge_duplicate_videos(const Subset& subset) {
  std::map<int64_t, int64_t> parents;  // union-find over video indices
  const auto find_root = [&](int64_t video_index) {
    while (parents.contains(video_index)) video_index = parents[video_index];
    return video_index;
  };
  std::map<int64_t, int64_t> video_by_fingerprint;
  for (size_t i = 0; i < subset.video_indices.size(); ++i) {
    const int64_t root = find_root(subset.video_indices[i]);
    const int64_t other_root =
        find_root(video_by_fingerprint.try_emplace(subset.fingerprints[i], root).first->second);
    if (root != other_root) parents[std::max(root, other_root)] = std::min(root, other_root);
  }
  std::vector<int64_t> roots(subset.video_indices.size());
  std::ranges::transform(subset.video_indices, roots.begin(), find_root);
  return at::tensor(roots);
}

}  // namespace osgar::run
