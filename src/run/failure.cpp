#include "run/failure.h"

#include <c10/util/Exception.h>
#include <fmt/format.h>

#include <new>

#include "base/file_io.h"
#include "base/json.h"

namespace osgar::run {
namespace {

Failure make_out_of_memory_failure(std::string_view memory_name) {
  return {
      fmt::format("out of {0}. Lower train.batch_size, model.width, data.frames or data.slots, "
                  "or provide more {0}.",
                  memory_name)};
}

}  // namespace

Failure describe_failure(const std::exception& error) {
  // LibTorch has no exception type for the failures of its CPU allocator, CUDA, cuBLAS and cuDNN.
  const auto has_text = [&](std::string_view text) {
    return std::string_view(error.what()).find(text) != std::string_view::npos;
  };
  if (dynamic_cast<const std::filesystem::filesystem_error*>(&error)) return {error.what()};
  if (dynamic_cast<const std::bad_alloc*>(&error) || has_text("DefaultCPUAllocator: ")) {
    return make_out_of_memory_failure("memory");
  }
  if (dynamic_cast<const c10::OutOfMemoryError*>(&error) || has_text("CUDA error: out of memory") ||
      has_text("_STATUS_ALLOC_FAILED")) {
    return make_out_of_memory_failure("GPU memory");
  }
  return {error.what(), /*is_internal=*/true};
}

void write_failure(const std::filesystem::path& path, const Failure& failure) {
  const nlohmann::json json = {{"message", failure.message}, {"internal", failure.is_internal}};
  write_file(path, dump_json(json) + "\n");
}

std::optional<Failure> read_failure(const std::filesystem::path& path) {
  if (!std::filesystem::is_regular_file(path)) return std::nullopt;
  try {
    const auto json = nlohmann::json::parse(read_file(path));
    return Failure{json.at("message"), json.at("internal")};
  } catch (const nlohmann::json::exception&) {
    return std::nullopt;
  }
}

}  // namespace osgar::run
