#include "io/hf_hub.h"

#include <curl/curl.h>
#include <fmt/ranges.h>
#include <openssl/evp.h>
#include <openssl/sha.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <exception>
#include <memory>
#include <regex>

#include "base/file_io.h"
#include "base/log.h"
#include "base/strings.h"

namespace osgar::io {
namespace fs = std::filesystem;
namespace {

/// The commit and checksum of a default model whose name has no revision. The name cannot gain one,
/// because it is part of the identity of stored runs.
struct PinnedModel {
  std::string_view name;
  std::string_view revision;
  std::string_view sha256;
};
constexpr PinnedModel kPinnedModels[] = {
    {"hf:timm/resnet18.a1_in1k/model.safetensors", "491b427b45c94c7fb0e78b5474cc919aff584bbf",
     "80c49dee3da4822c009c5a7fe591e9223c5a2cfcf95a4067ca4dfb5a7b89c612"}};

std::string get_env(const char* name, const std::string& default_value = "") {
  const char* value = std::getenv(name);
  return value != nullptr && *value != '\0' ? value : default_value;
}

struct Download {
  AtomicFile file;
  std::string expected_sha256;  // empty if unknown
  std::unique_ptr<EVP_MD_CTX, void (*)(EVP_MD_CTX*)> digest{EVP_MD_CTX_new(), EVP_MD_CTX_free};
  std::exception_ptr write_error = {};  // an exception must not propagate through libcurl
};

size_t write_chunk(char* bytes, size_t item_size, size_t item_count, void* context) {
  auto* download = static_cast<Download*>(context);
  try {
    download->file.append({bytes, item_size * item_count});
    EVP_DigestUpdate(download->digest.get(), bytes, item_size * item_count);
    return item_size * item_count;
  } catch (...) {
    download->write_error = std::current_exception();
    return 0;
  }
}

/// The Hub reports the SHA-256 of a large file when it redirects to the storage server. That
/// server's own ETag has the same length, but is another hash.
size_t read_header(char* bytes, size_t item_size, size_t item_count, void* context) {
  static const std::regex pattern(R"re(x-linked-etag: *"?([0-9a-f]{64})"?\r?\n)re",
                                  std::regex::icase);
  auto* download = static_cast<Download*>(context);
  const std::string line(bytes, item_size * item_count);
  std::smatch match;
  if (download->expected_sha256.empty() && std::regex_match(line, match, pattern)) {
    download->expected_sha256 = normalize_name(match.str(1));
  }
  return line.size();
}

void verify_checksum(const Download& download, const std::string& url, std::string_view key) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest = {};
  EVP_DigestFinal_ex(download.digest.get(), digest.data(), nullptr);
  const std::string sha256 = fmt::format("{:02x}", fmt::join(digest, ""));
  if (download.expected_sha256.empty()) {
    log::info("The server reports no checksum to verify. The file's SHA-256 is {}.", sha256);
  } else if (sha256 != download.expected_sha256) {
    throw_user_error(
        "{}: the download of {} has SHA-256 {}; expected {}. Try again, or check "
        "HF_ENDPOINT and the proxy.",
        key, url, sha256, download.expected_sha256);
  }
}

/// If `sha256` is empty, the file is verified against the checksum that the server reports.
void download_file(const std::string& url, const fs::path& path, std::string_view sha256,
                   std::string_view key) {
  log::info("Downloading {}", url);
  Download download{AtomicFile(path), std::string(sha256)};
  EVP_DigestInit_ex(download.digest.get(), EVP_sha256(), nullptr);
  char error_buffer[CURL_ERROR_SIZE] = "";
  const std::unique_ptr<CURL, void (*)(CURL*)> curl(curl_easy_init(), curl_easy_cleanup);
  curl_easy_setopt(curl.get(), CURLOPT_URL, url.c_str());
  curl_easy_setopt(curl.get(), CURLOPT_USERAGENT, "osgar");
  curl_easy_setopt(curl.get(), CURLOPT_FOLLOWLOCATION, 1L);
  curl_easy_setopt(curl.get(), CURLOPT_MAXREDIRS, 50L);
  curl_easy_setopt(curl.get(), CURLOPT_FAILONERROR, 1L);
  curl_easy_setopt(curl.get(), CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt(curl.get(), CURLOPT_CONNECTTIMEOUT, 20L);
  curl_easy_setopt(curl.get(), CURLOPT_LOW_SPEED_LIMIT, 1L);
  curl_easy_setopt(curl.get(), CURLOPT_LOW_SPEED_TIME, 60L);
  curl_easy_setopt(curl.get(), CURLOPT_ERRORBUFFER, error_buffer);
  curl_easy_setopt(curl.get(), CURLOPT_WRITEFUNCTION, write_chunk);
  curl_easy_setopt(curl.get(), CURLOPT_WRITEDATA, &download);
  curl_easy_setopt(curl.get(), CURLOPT_HEADERFUNCTION, read_header);
  curl_easy_setopt(curl.get(), CURLOPT_HEADERDATA, &download);
  // libcurl reads the proxy variables, but not these. The precedence is the curl program's.
  const std::string ca_file = get_env("CURL_CA_BUNDLE", get_env("SSL_CERT_FILE"));
  const std::string ca_directory = get_env("CURL_CA_BUNDLE").empty() ? get_env("SSL_CERT_DIR") : "";
  if (!ca_file.empty()) curl_easy_setopt(curl.get(), CURLOPT_CAINFO, ca_file.c_str());
  if (!ca_directory.empty()) curl_easy_setopt(curl.get(), CURLOPT_CAPATH, ca_directory.c_str());
  const CURLcode status = curl_easy_perform(curl.get());
  if (download.write_error) std::rethrow_exception(download.write_error);
  if (status == CURLE_OK) {
    verify_checksum(download, url, key);
    return download.file.commit();
  }
  const std::string reason = *error_buffer != '\0' ? error_buffer : curl_easy_strerror(status);
  throw_user_error(
      "{0}: {1} cannot be downloaded: {2}. Download it manually, and set {0} to its path.", key,
      url, trim_whitespace(std::regex_replace(reason, std::regex("error: "), "")));
}

}  // namespace

void read_model_name(ConfigSection& section, std::string_view key, std::string& name) {
  const ConfigNode* node = section.find_node(key);
  if (node == nullptr || node->text.starts_with("hf:") || node->text == "none") {
    return section.read(key, name);
  }
  fs::path path;
  section.read(key, path);
  name = path.string();
}

fs::path fetch_model(const std::string& name, std::string_view key) {
  if (!name.starts_with("hf:")) {
    if (fs::is_regular_file(name)) return name;
    throw_user_error("{}: {} is not a file. Check the path.", key, name);
  }
  static const std::regex pattern(R"(hf:(\w[\w.-]*/\w[\w.-]*)(?:@(\w[\w.-]*))?((?:/\w[\w.-]*)+))");
  std::smatch match;
  if (name.size() > 1000 || !std::regex_match(name, match, pattern)) {
    throw_user_error("{} is {}, but must be a path or hf:OWNER/NAME/FILE.", key, quote_text(name));
  }
  const std::string revision = match[2].matched ? match.str(2) : "main";
  const std::string cache_home = get_env("XDG_CACHE_HOME", get_env("HOME", ".") + "/.cache");
  const fs::path cache_directory = get_env("OSGAR_CACHE", cache_home + "/osgar");
  fs::path file = cache_directory / "models" / match.str(1) / (revision + match.str(3));
  if (fs::exists(file)) return file;
  const auto* entry = std::ranges::find(kPinnedModels, name, &PinnedModel::name);
  const PinnedModel model =
      entry != std::end(kPinnedModels) ? *entry : PinnedModel{name, revision, ""};
  const std::string url =
      fmt::format("{}/{}/resolve/{}{}", get_env("HF_ENDPOINT", "https://huggingface.co"),
                  match.str(1), model.revision, match.str(3));
  download_file(url, file, model.sha256, key);
  return file;
}

}  // namespace osgar::io
