#include "base/file_io.h"

#include <fcntl.h>
#include <iconv.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <fstream>
#include <system_error>

#include "base/hash.h"
#include "osgar/base/error.h"

namespace osgar {
namespace fs = std::filesystem;

void throw_write_error(const fs::path& path, int error_number) {
  throw_file_error(path, "cannot be written: {}. Check the free space and the permissions.",
                   std::generic_category().message(error_number));
}

std::string read_file(const fs::path& path, uintmax_t max_bytes) {
  std::error_code error;
  const auto byte_count = fs::file_size(path, error);
  if (error) throw_file_error(path, "cannot be read: {}. Check the path.", error.message());
  if (byte_count > max_bytes) {
    throw_file_error(path, "has {} bytes, which is larger than {} MiB, the limit. Check the path.",
                     byte_count, max_bytes >> 20);
  }
  std::string bytes(byte_count, '\0');
  if (!std::ifstream(path, std::ios::binary).read(bytes.data(), std::ssize(bytes))) {
    throw_file_error(path, "cannot be read: {}. Check the permissions.",
                     std::generic_category().message(errno));
  }
  return bytes;
}

std::string read_text_file(const fs::path& path, uintmax_t max_bytes) {
  std::string bytes = read_file(path, max_bytes);
  const bool is_utf16 = bytes.starts_with("\xff\xfe") || bytes.starts_with("\xfe\xff");
  std::string text(2 * bytes.size(), '\0');
  char* input = bytes.data();
  char* output = text.data();
  size_t input_remaining = bytes.size();
  size_t output_remaining = text.size();
  iconv_t converter = ::iconv_open("UTF-8", is_utf16 ? "UTF-16" : "UTF-8");
  ::iconv(converter, &input, &input_remaining, &output, &output_remaining);
  ::iconv_close(converter);
  text.resize(text.size() - output_remaining);
  const size_t null_offset = text.find('\0');
  if (input_remaining > 0 || null_offset < text.size()) {
    throw_file_error(path, "is not UTF-8 (at byte {}) or UTF-16 with a BOM. Save it as UTF-8.",
                     std::min(null_offset, bytes.size() - input_remaining));
  }
  return text.starts_with("\xef\xbb\xbf") ? text.substr(3) : text;
}

std::string read_byte_range(const fs::path& path, int64_t offset, int64_t byte_count) {
  std::ifstream file(path, std::ios::binary);
  std::string bytes(byte_count, '\0');
  file.seekg(offset, offset < 0 ? std::ios::end : std::ios::beg).read(bytes.data(), byte_count);
  bytes.resize(file.gcount());
  return bytes;
}

uint64_t hash_file_sample(const fs::path& path) {
  const auto byte_count = static_cast<int64_t>(fs::file_size(path));
  return hash_combine(byte_count, read_byte_range(path, byte_count / 2, 4096));
}

uint64_t hash_file(const fs::path& path) { return hash_combine(0, read_file(path)); }

AtomicFile::AtomicFile(fs::path path, std::string_view temporary_suffix)
    : path_(std::move(path)), file_(path_, temporary_suffix) {}

void AtomicFile::append(std::string_view chunk) {
  if (!chunk.empty() && std::fwrite(chunk.data(), chunk.size(), 1, file_.get_stream()) != 1) {
    throw_write_error(path_, errno);
  }
}

void AtomicFile::commit() {
  if (std::fflush(file_.get_stream()) != 0 || ::fsync(::fileno(file_.get_stream())) != 0 ||
      std::rename(file_.get_path().c_str(), path_.c_str()) != 0) {
    throw_write_error(path_, errno);
  }
}

void write_file(const fs::path& path, std::string_view content) {
  AtomicFile file(path);
  file.append(content);
  file.commit();
}

void make_directory(const fs::path& path) {
  std::error_code error;
  fs::create_directories(path, error);
  if (error) throw_write_error(path, error.value());
}

DirectoryLock::DirectoryLock(const fs::path& directory, bool blocking) {
  make_directory(directory);
  descriptor_ = ::open((directory / ".lock").c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666);
  if (descriptor_ < 0) throw_write_error(directory, errno);
  // Some cluster file systems have no locks. Only EWOULDBLOCK is an error.
  if (::flock(descriptor_, blocking ? LOCK_EX : LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    ::close(descriptor_);
    throw_user_error(ErrorCode::kOutputPath,
                     "{}: is locked by another osgar process, until that process exits.",
                     directory.string());
  }
}

DirectoryLock::~DirectoryLock() { ::close(descriptor_); }

}  // namespace osgar
