#pragma once

#include "activation.cuh"
#include "adam.cuh"
#include "add_norm.cuh"
#include "attention.cuh"
#include "augment.cuh"
#include "column_sum.cuh"
#include "evidence.cuh"
#include "joint_embedding.cuh"
#include "joint_features.cuh"
#include "losses.cuh"
#include "relative_features.cuh"
#include "set_pooling.cuh"
#include "slots.cuh"
#include "small_gemm.cuh"
#include "subgroups.cuh"

namespace osgar::ops::kernels {
namespace {

/// Implements KernelLibrary::launch for the platform of this translation unit.
inline void launch_call(const KernelCall& call, void* stream) {
  std::visit([&](const auto& args) { launch(args, static_cast<cudaStream_t>(stream)); }, call);
}

}  // namespace
}  // namespace osgar::ops::kernels
