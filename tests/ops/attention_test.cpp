#include "ops/attention.h"

#include "support/tensors.h"

namespace osgar::testing {
namespace {

/// Returns self-attention from the padded inputs {qkv, present} to a padded output.
Op make_padded_attention_op(int64_t head_count) {
  return [=](const std::vector<Tensor>& inputs) {
    const ops::PackedLayout sets(inputs[1], inputs[0]);
    return sets.unpack(ops::self_attention(sets.pack(inputs[0]), sets, head_count, 0));
  };
}

TEST(Attention, MatchesReference) {
  for (const auto& [slot_count, head_count, head_dim] : {std::tuple(1, 1, 4),
                                                         {2, 2, 128},
                                                         {13, 2, 16},
                                                         {22, 4, 5},
                                                         {64, 1, 8},
                                                         {70, 1, 32},
                                                         {40, 1, 512}}) {
    SCOPED_TRACE(fmt::format("{} slots, {} heads, head_dim {}", slot_count, head_count, head_dim));
    for (const Tensor& present :
         {make_ragged_mask(5, slot_count), at::ones({5, slot_count}, at::kBool)}) {
      expect_matches_reference(
          make_padded_attention_op(head_count),
          {at::randn({5, slot_count, 3, 3L * head_count * head_dim}), present});
    }
  }
  expect_bfloat16_matches_reference(make_padded_attention_op(2),
                                    {at::randn({3, 12, 2, 192}), make_ragged_mask(3, 12)});
}

TEST(Attention, IsNumericallyStableForLargeScores) {
  for_each_backend([](at::Device device) {
    const Tensor qkv = 100 * at::randn({12, 48});
    const ops::PackedLayout sets(2, 6);
    EXPECT_TRUE(is_close(ops::self_attention(qkv.to(device), sets, 2, 0),
                         ops::self_attention(qkv.to(at::kDouble), sets, 2, 0), 1e-3));
  });
}

TEST(Attention, DropsWeightsAtConfiguredRate) {
  for_each_backend([](at::Device device) {
    // With equal scores and one-hot values, the output equals the attention weights.
    const Tensor qkv = at::cat({at::zeros({8, 16}), at::eye(8)}, 1).repeat({500, 1});
    const Tensor attention_weights =
        ops::self_attention(qkv.to(device), ops::PackedLayout(500, 8), 1, 0.25);
    EXPECT_NEAR((attention_weights == 0).to(at::kDouble).mean().item<double>(), 0.25, 0.01);
    EXPECT_NEAR(attention_weights.max().item<double>(), 1 / 0.75 / 8, 1e-5);
  });
}

TEST(Attention, BackwardReusesForwardDropoutMask) {
  expect_backward_reuses_dropout_mask(
      [](const auto& inputs) {
        return ops::self_attention(inputs[0], ops::PackedLayout(4, 7), 2, 0.3);
      },
      {at::randn({28, 3, 48})});
}

}  // namespace
}  // namespace osgar::testing
