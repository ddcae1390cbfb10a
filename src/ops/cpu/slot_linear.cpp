#include "ops/cpu/autograd.h"
#include "ops/cpu/tiled_gemm.h"

namespace osgar::ops::cpu {
namespace {

/// The input rows that each slot reads, and the output rows that it adds to. The output rows of one
/// slot are distinct, so threads can partition them without synchronization.
struct SlotIndexMap : torch::CustomClassHolder {
  std::vector<std::vector<int64_t>> input_rows;
  std::vector<std::vector<int64_t>> output_rows;

  SlotIndexMap(const PackedLayout& sets, const Partition& partition, int64_t frame_count)
      : input_rows(sets.get_slot_count()), output_rows(sets.get_slot_count()) {
    Tensor group_indices = partition.group_indices;
    if (group_indices.defined()) group_indices = group_indices.contiguous();
    for (int64_t row = 0; row < sets.get_row_count(); ++row) {
      const int64_t index = sets.get_padded_index(row);
      const int64_t group_index =
          group_indices.defined() ? group_indices.const_data_ptr<int64_t>()[index] : 0;
      TORCH_CHECK(group_index >= 0 && group_index < partition.group_count, "slot_mlp: group index ",
                  group_index, " is outside [0, ", partition.group_count, ")");
      const int64_t output_index =
          index / sets.get_slot_count() * partition.group_count + group_index;
      for (int64_t t = 0; t < frame_count; ++t) {
        input_rows[index % sets.get_slot_count()].push_back(row * frame_count + t);
        output_rows[index % sets.get_slot_count()].push_back(output_index * frame_count + t);
      }
    }
  }
};

MatrixView gather_rows(const MatrixView& source, const int64_t* row_indices, int64_t row_count,
                       ScratchBuffer<float>& scratch) {
  float* output = scratch.reserve(row_count * source.column_count);
  for (int64_t r = 0; r < row_count; ++r) {
    std::copy_n(source.data + row_indices[r] * source.stride, source.column_count,
                output + r * source.column_count);
  }
  return {output, row_count, source.column_count, source.column_count};
}

thread_local ScratchBuffer<float> input_tile;
thread_local ScratchBuffer<float> gradient_tile;
thread_local ScratchBuffer<float> output_tile;

struct FusedSlotLinear : torch::autograd::Function<FusedSlotLinear> {
  static Tensor forward(AutogradContext* context, const Tensor& tokens, const Tensor& weight,
                        const PackedLayout& sets, const Partition& partition) {
    const auto index_map = c10::make_intrusive<SlotIndexMap>(sets, partition, tokens.size(1));
    const MatrixView x = MatrixView::from_tensor(tokens);
    const int64_t out_features = weight.size(0);
    const int64_t total_group_count = sets.get_set_count() * partition.group_count;
    Tensor y = at::zeros({total_group_count, tokens.size(1), out_features}, tokens.options());
    auto* sums = y.data_ptr<float>();

    for (int64_t slot = 0; slot < sets.get_slot_count(); ++slot) {
      const std::vector<int64_t>& input_rows = index_map->input_rows[slot];
      const std::vector<int64_t>& output_rows = index_map->output_rows[slot];
      if (input_rows.empty()) continue;
      const auto get_input_tile = [&](int64_t first_row, int64_t row_count) {
        return gather_rows(x, &input_rows[first_row], row_count, input_tile);
      };
      const auto get_output_tile = [&](int64_t, int64_t row_count) {
        return output_tile.reserve(row_count * out_features);
      };
      const auto run_epilogue = [&](int64_t first_row, int64_t row_count, float* values) {
        for (int64_t r = 0; r < row_count; ++r) {
          add_in_place(sums + output_rows[first_row + r] * out_features, values + r * out_features,
                       out_features);
        }
      };
      const Tensor slot_weight = weight.narrow(1, slot * x.column_count, x.column_count);
      TiledGemm{std::ssize(input_rows), get_input_tile, slot_weight, is_bfloat16_enabled()}.forward(
          {get_output_tile, run_epilogue});
    }
    context->save_for_backward({tokens, weight});
    context->saved_data["index_map"] = at::IValue::make_capsule(index_map);
    context->saved_data["bfloat16"] = is_bfloat16_enabled();
    return y;
  }

  static variable_list backward(AutogradContext* context, variable_list gradients) {
    const variable_list saved = context->get_saved_variables();
    const auto index_map = c10::static_intrusive_pointer_cast<SlotIndexMap>(
        context->saved_data["index_map"].toCapsule());
    const Tensor dy = gradients[0].contiguous();
    const MatrixView x = MatrixView::from_tensor(saved[0]);
    const MatrixView grad_output = MatrixView::from_tensor(dy);
    const Tensor dx = at::empty_like(saved[0]);
    const Tensor dw = at::empty(saved[1].sizes(), saved[1].options());
    auto* grad_tokens = dx.data_ptr<float>();

    for (int64_t slot = 0; slot < std::ssize(index_map->input_rows); ++slot) {
      const std::vector<int64_t>& input_rows = index_map->input_rows[slot];
      const std::vector<int64_t>& output_rows = index_map->output_rows[slot];
      if (input_rows.empty()) {
        dw.narrow(1, slot * x.column_count, x.column_count).zero_();
        continue;
      }
      const auto get_input_tile = [&](int64_t first_row, int64_t row_count) {
        return gather_rows(x, &input_rows[first_row], row_count, input_tile);
      };
      const auto get_gradient_tile = [&](int64_t, int64_t first_row, int64_t row_count) {
        return gather_rows(grad_output, &output_rows[first_row], row_count, gradient_tile);
      };
      const auto get_output_tile = [&](int64_t, int64_t row_count) {
        return output_tile.reserve(row_count * x.column_count);
      };
      const auto run_epilogue = [&](int64_t first_row, int64_t row_count, float* values) {
        for (int64_t r = 0; r < row_count; ++r) {
          std::copy_n(values + r * x.column_count, x.column_count,
                      grad_tokens + input_rows[first_row + r] * x.column_count);
        }
      };
      const RowSink sink{get_output_tile, run_epilogue};
      const Tensor slot_weight = saved[1].narrow(1, slot * x.column_count, x.column_count);
      const TiledGemm gemm{std::ssize(input_rows), get_input_tile, slot_weight,
                           context->saved_data["bfloat16"].toBool()};
      gemm.backward(gemm.get_backward_shards(), get_gradient_tile, &sink,
                    dw.data_ptr<float>() + slot * x.column_count, dw.size(1));
    }
    return {dx, dw, Tensor(), Tensor()};
  }
};

}  // namespace

Tensor slot_linear(const SlotInput& input, const Tensor& weight) {
  return FusedSlotLinear::apply(input.tokens.contiguous(), make_rows_contiguous(weight), input.sets,
                                input.partition);
}

}  // namespace osgar::ops::cpu
