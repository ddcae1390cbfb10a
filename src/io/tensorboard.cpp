#include "io/tensorboard.h"

#include <bit>
#include <concepts>
#include <cstdint>

// A file is a sequence of TFRecords, each containing one Protocol Buffers `Event` message:
//   Event {1: wall_time, 2: step, 3: file_version, 5: Summary {1: Value {1: tag, 2: simple_value}}}
namespace osgar::io {
namespace {

std::string encode_fixed(auto value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

std::string encode_varint(uint64_t value) {
  std::string bytes;
  for (; value >= 0x80; value >>= 7) bytes += static_cast<char>(value | 0x80);
  return bytes + static_cast<char>(value);
}

std::string encode_field(int field_number, int64_t value) {
  return encode_varint(8L * field_number) + encode_varint(value);
}
std::string encode_field(int field_number, std::floating_point auto value) {
  return encode_varint(8L * field_number + (sizeof value == 8 ? 1 : 5)) + encode_fixed(value);
}
std::string encode_field(int field_number, const std::string& bytes) {
  return encode_varint(8L * field_number + 2) + encode_varint(bytes.size()) + bytes;
}

/// Returns the masked CRC-32C that the TFRecord format specifies.
std::string compute_checksum(const std::string& bytes) {
  uint32_t crc = ~0U;
  for (const char byte : bytes) {
    crc ^= static_cast<uint8_t>(byte);
    for (int bit = 0; bit < 8; ++bit) crc = (crc >> 1) ^ (crc % 2 * 0x82f63b78);
  }
  return encode_fixed(std::rotr(~crc, 15) + 0xa282ead8);
}

}  // namespace

TensorBoardWriter::TensorBoardWriter(double wall_time) {
  add_record(encode_field(1, wall_time) + encode_field(3, "brain.Event:2"));
}

void TensorBoardWriter::add_scalars(double wall_time, int64_t step,
                                    const std::map<std::string, double>& scalars) {
  std::string summary;
  for (const auto& [tag, value] : scalars) {
    summary += encode_field(1, encode_field(1, tag) + encode_field(2, static_cast<float>(value)));
  }
  add_record(encode_field(1, wall_time) + encode_field(2, step) + encode_field(5, summary));
}

void TensorBoardWriter::add_record(const std::string& event) {
  const std::string length = encode_fixed(uint64_t{event.size()});
  bytes_ += length + compute_checksum(length) + event + compute_checksum(event);
}

}  // namespace osgar::io
