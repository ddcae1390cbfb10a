#include "torch_utils/safetensors.h"

#include <ATen/ATen.h>
#include <c10/util/safe_numerics.h>

#include <algorithm>
#include <bit>
#include <fstream>

#include "base/file_io.h"
#include "base/hash.h"
#include "base/json.h"
#include "base/strings.h"

// A file consists of the header length (8 bytes), the JSON header, and the concatenated tensors.

namespace osgar::torch_utils {
namespace {

using nlohmann::json;

static_assert(std::endian::native == std::endian::little);

constexpr size_t kLengthBytes = sizeof(uint64_t);
constexpr uint64_t kMaxHeaderBytes = 16 << 20;
constexpr const char* kMetadataKey = "__metadata__";
constexpr const char* kChecksumKey = "osgar_checksum";  // in the metadata; optional

struct DTypeEntry {
  std::string_view name;
  at::ScalarType scalar_type;
};
constexpr DTypeEntry kDTypes[] = {{"F64", at::kDouble},    {"F32", at::kFloat}, {"F16", at::kHalf},
                                  {"BF16", at::kBFloat16}, {"I64", at::kLong},  {"I32", at::kInt},
                                  {"I16", at::kShort},     {"I8", at::kChar},   {"U8", at::kByte},
                                  {"BOOL", at::kBool}};

struct DataSection {
  std::istream& stream;
  uint64_t offset;
  uint64_t size;
};

std::string_view get_dtype_name(const at::Tensor& tensor) {
  const auto* dtype = std::ranges::find(kDTypes, tensor.scalar_type(), &DTypeEntry::scalar_type);
  TORCH_CHECK(dtype != std::end(kDTypes), "unsupported tensor dtype ", tensor.scalar_type());
  return dtype->name;
}

/// `tensor` must be contiguous and on the CPU.
std::string_view get_tensor_bytes(const at::Tensor& tensor) {
  return {static_cast<const char*>(tensor.const_data_ptr()), tensor.nbytes()};
}

/// Hashes the content and not the layout, which differs if another library saves the file again.
/// Stored files depend on the result.
std::string compute_checksum(const TensorFile& file) {
  uint64_t hash = 0;
  for (const auto& [key, value] : file.metadata)
    hash = hash_combine(hash_combine(hash, key), value);
  for (const auto& [name, tensor] : file.tensors) {
    hash = hash_combine(hash_combine(hash, name), get_dtype_name(tensor));
    for (const int64_t size : tensor.sizes()) hash = hash_combine(hash, size);
    hash = hash_combine(hash, get_tensor_bytes(tensor));
  }
  return fmt::format("{:016x}", hash);
}

at::Tensor read_tensor(const std::filesystem::path& path, const std::string& name,
                       const json& entry, const DataSection& data_section) {
  const std::string type_name = entry.at("dtype");
  const auto* dtype = std::ranges::find(kDTypes, type_name, &DTypeEntry::name);
  if (dtype == std::end(kDTypes)) throw CorruptFileError(path, "unknown dtype " + type_name);
  const auto shape = entry.at("shape").get<std::vector<int64_t>>();
  const auto [begin, end] = entry.at("data_offsets").get<std::array<uint64_t, 2>>();
  uint64_t byte_count = at::elementSize(dtype->scalar_type);
  uint64_t extent = byte_count;  // treats a size of 0 as 1, since 0 would hide an overflow
  bool is_valid = begin <= end && end <= data_section.size;
  for (const int64_t size : shape) {
    is_valid &= size >= 0 && !c10::mul_overflows(extent, std::max<uint64_t>(size, 1), &extent);
    byte_count *= size;
  }
  if (!is_valid || extent > INT64_MAX || byte_count != end - begin) {
    throw CorruptFileError(path,
                           fmt::format("tensor \"{}\" has an invalid shape or offsets", name));
  }
  at::Tensor tensor = at::empty(shape, dtype->scalar_type);
  data_section.stream.seekg(static_cast<int64_t>(data_section.offset + begin));
  if (!data_section.stream.read(static_cast<char*>(tensor.data_ptr()),
                                static_cast<int64_t>(byte_count))) {
    throw CorruptFileError(path, fmt::format("the data of \"{}\" cannot be read", name));
  }
  return tensor;
}

}  // namespace

void write_safetensors(const std::filesystem::path& path, const TensorFile& file) {
  TensorFile host_file;
  for (const auto& [name, tensor] : file.tensors) {
    host_file.tensors[name] = tensor.detach().cpu().contiguous();
  }
  for (const auto& [key, value] : file.metadata) host_file.metadata[key] = sanitize_utf8(value);
  json header = {{kMetadataKey, host_file.metadata}};
  header[kMetadataKey][kChecksumKey] = compute_checksum(host_file);
  size_t offset = 0;
  for (const auto& [name, tensor] : host_file.tensors) {
    header[name] = {{"dtype", get_dtype_name(tensor)},
                    {"shape", tensor.sizes().vec()},
                    {"data_offsets", {offset, offset + tensor.nbytes()}}};
    offset += tensor.nbytes();
  }
  std::string header_text = dump_json(header);
  header_text.append((kLengthBytes - header_text.size() % kLengthBytes) % kLengthBytes, ' ');
  const auto header_length =
      std::bit_cast<std::array<char, kLengthBytes>>(uint64_t{header_text.size()});
  AtomicFile output_file(path);
  output_file.append(std::string(header_length.begin(), header_length.end()) + header_text);
  for (const auto& [name, tensor] : host_file.tensors) output_file.append(get_tensor_bytes(tensor));
  output_file.commit();
}

TensorFile read_safetensors(const std::filesystem::path& path, bool metadata_only) {
  std::ifstream stream(path, std::ios::binary | std::ios::ate);
  if (!stream || !std::filesystem::is_regular_file(path)) {
    throw_file_error(path, "cannot be read. Check the path and the permissions.");
  }
  const uint64_t file_size = stream.tellg();  // of the opened file, even if `path` is replaced
  stream.seekg(0);
  uint64_t header_length = 0;
  stream.read(reinterpret_cast<char*>(&header_length), kLengthBytes);
  if (!stream) throw CorruptFileError(path, "it has no header");
  if (header_length > std::min<uint64_t>(file_size - kLengthBytes, kMaxHeaderBytes)) {
    throw CorruptFileError(
        path, fmt::format("header length {} exceeds the file or 16 MiB", header_length));
  }
  std::string header_text(header_length, ' ');
  stream.read(header_text.data(), std::ssize(header_text));
  const DataSection data_section{stream, kLengthBytes + header_length,
                                 file_size - kLengthBytes - header_length};
  TensorFile file;
  size_t total_bytes = 0;
  std::string name;
  // Each entry is discarded once read, because the parser rescans all retained entries after each.
  const auto handle_event = [&](int depth, json::parse_event_t event, const json& entry) {
    using Event = json::parse_event_t;
    // The header must be an object of objects, whose values are scalars or flat arrays.
    if (depth < 2 ? event == Event::array_start || event == Event::value
                  : event == Event::object_start || depth > 3) {
      throw CorruptFileError(path, "its JSON header is not a map of tensor entries");
    }
    if (entry.is_number_float()) throw CorruptFileError(path, "its header has a non-integer size");
    if (depth == 1 && event == Event::key) name = entry;
    if (depth != 1 || event != Event::object_end) return true;
    if (name == kMetadataKey) {
      entry.get_to(file.metadata);
    } else if (!metadata_only) {
      total_bytes += (file.tensors[name] = read_tensor(path, name, entry, data_section)).nbytes();
      if (total_bytes > data_section.size) throw CorruptFileError(path, "its tensors overlap");
    }
    return false;
  };
  try {
    std::ignore = json::parse(header_text, handle_event);
  } catch (const json::exception& error) {
    throw CorruptFileError(path, fmt::format("its header is malformed ({})", error.what()));
  }
  const auto checksum = file.metadata.extract(kChecksumKey);
  if (checksum && !metadata_only && checksum.mapped() != compute_checksum(file)) {
    throw CorruptFileError(
        path, "its content does not match its checksum",
        fmt::format("Copy it again or, after a deliberate edit, delete its metadata key \"{}\".",
                    kChecksumKey));
  }
  return file;
}

}  // namespace osgar::torch_utils
