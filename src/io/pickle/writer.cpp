#include "io/pickle/writer.h"

#include "base/file_io.h"

namespace osgar::io {
namespace {

using namespace std::string_literals;

template <typename Value>
std::string to_bytes(std::span<const Value> values) {
  return {reinterpret_cast<const char*>(values.data()), values.size_bytes()};
}

}  // namespace

PickleWriter PickleWriter::make_integer(int64_t value) {
  return PickleWriter("\x8a\x08" + to_bytes<int64_t>({&value, 1}));
}

PickleWriter PickleWriter::make_tuple(const std::vector<int64_t>& values) {
  std::string opcodes = "(";
  for (const int64_t value : values) opcodes += make_integer(value).opcodes_;
  return PickleWriter(opcodes + "t");
}

PickleWriter PickleWriter::make_array(const std::vector<int64_t>& shape,
                                      std::span<const double> values) {
  // NumPy's __reduce__: _reconstruct(ndarray, (0,), b"b"), then (1, shape, dtype, False, bytes).
  const std::string empty_array =
      "cnumpy.core.multiarray\n_reconstruct\ncnumpy\nndarray\nK\0\x85"s + "C\1b\x87R";
  const std::string dtype = "cnumpy\ndtype\nX\2\0\0\0f8\x89\x88\x87R(K\3X\1\0\0\0<NNN"s +
                            make_integer(-1).opcodes_ + make_integer(-1).opcodes_ + "K\0tb"s;
  const auto byte_count = static_cast<uint32_t>(values.size_bytes());
  return PickleWriter(empty_array + "(K\1" + make_tuple(shape).opcodes_ + dtype + "\x89" + "B" +
                      to_bytes<uint32_t>({&byte_count, 1}) + to_bytes(values) + "tb");
}

PickleWriter PickleWriter::make_dict(std::span<const Entry> entries) {
  std::string opcodes = "}(";
  for (const auto& [key, value] : entries) opcodes += key.opcodes_ + value.opcodes_;
  return PickleWriter(opcodes + "u");
}

void PickleWriter::save(const std::filesystem::path& path) const {
  write_file(path, "\x80\x03" + opcodes_ + ".");
}

}  // namespace osgar::io
