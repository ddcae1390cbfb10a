#include "torch_utils/precision.h"

#include <ATen/autocast_mode.h>

#include <utility>

namespace osgar::torch_utils {
namespace {

thread_local bool is_autocast_enabled = false;
at::DeviceType autocast_device_type = at::kCUDA;

using enum at::Float32Backend;
using enum at::Float32Op;
using enum at::Float32Precision;
// A precision of NONE inherits from its backend's ALL, and then from GENERIC. Parents come first.
constexpr std::pair<at::Float32Backend, at::Float32Op> kPrecisionKeys[] = {
    {GENERIC, ALL}, {MKLDNN, ALL}, {MKLDNN, MATMUL}, {CUDA, ALL},
    {CUDA, MATMUL}, {CUDA, CONV},  {CUDA, RNN}};
constexpr const char* kPrecisionNames[] = {"highest", "high", "medium"};

}  // namespace

// ATen's autocast applies to the ATen operators that consume the bfloat16 outputs of ops/.
AutocastGuard::AutocastGuard(bool enabled)
    : device_type_(autocast_device_type),
      was_enabled_(std::exchange(is_autocast_enabled, enabled)),
      was_torch_enabled_(at::autocast::is_autocast_enabled(device_type_)),
      was_torch_cache_enabled_(at::autocast::is_autocast_cache_enabled()),
      previous_torch_dtype_(at::autocast::get_autocast_dtype(device_type_)) {
  at::autocast::set_autocast_enabled(device_type_, enabled);
  at::autocast::set_autocast_dtype(device_type_, at::kBFloat16);
  // A cached cast of a weight would outlive the optimizer step, and breaks graph capture.
  at::autocast::set_autocast_cache_enabled(false);
}

AutocastGuard::~AutocastGuard() {
  is_autocast_enabled = was_enabled_;
  at::autocast::set_autocast_enabled(device_type_, was_torch_enabled_);
  at::autocast::set_autocast_dtype(device_type_, previous_torch_dtype_);
  at::autocast::set_autocast_cache_enabled(was_torch_cache_enabled_);
}

bool AutocastGuard::is_enabled() { return is_autocast_enabled; }

void AutocastGuard::set_device_type(at::DeviceType type) { autocast_device_type = type; }

CudaMathGuard::CudaMathGuard(at::Device device, bool allow_tf32) {
  if (!device.is_cuda()) return;
  at::Context& context = at::globalContext();
  // Clearing each precision once it is saved exposes the stored values of those that inherit from
  // it. It also keeps the legacy getter from throwing if the application uses per-op setters.
  for (const auto& [backend, op] : kPrecisionKeys) {
    previous_precisions_.push_back(context.float32Precision(backend, op));
    const bool uses_tf32 = allow_tf32 && (op == CONV || op == RNN);
    context.setFloat32Precision(backend, op, uses_tf32 ? TF32 : NONE);
  }
  previous_matmul_precision_ = kPrecisionNames[static_cast<int>(context.float32MatmulPrecision())];
  context.setAllowTF32CuBLAS(allow_tf32);
  context.setDeterministicAlgorithms(true, /*warn_only=*/false);
  context.setDeterministicFillUninitializedMemory(false);
}

// NOLINTNEXTLINE(bugprone-exception-escape): the getters returned valid settings
CudaMathGuard::~CudaMathGuard() {
  if (previous_precisions_.empty()) return;
  at::Context& context = at::globalContext();
  context.setFloat32MatmulPrecision(previous_matmul_precision_);  // also sets the MATMUL precisions
  for (size_t i = 0; const auto& [backend, op] : kPrecisionKeys) {
    context.setFloat32Precision(backend, op, previous_precisions_[i++]);
  }
  context.setDeterministicAlgorithms(was_deterministic_, was_warn_only_);
  context.setDeterministicFillUninitializedMemory(was_fill_enabled_);
}

at::Tensor promote_to_float32(const at::Tensor& x) {
  return x.to(at::promote_types(x.scalar_type(), at::kFloat));
}

}  // namespace osgar::torch_utils
