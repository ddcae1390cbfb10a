#include "torch_utils/safetensors.h"

#include "base/file_io.h"
#include "support/tensors.h"

namespace osgar::testing {
namespace {

TEST(Safetensors, RoundTripsValuesTypesAndMetadata) {
  const TempDir directory;
  const torch_utils::TensorFile file{{{"strided", at::randn({3, 4}).t()},
                                      {"scalar", at::ones({}, at::kDouble)},
                                      {"empty", at::ones({0, 2}, at::kLong)}},
                                     {{"note", "caf\u00e9"}}};
  torch_utils::write_safetensors(directory.get_path() / "f", file);
  const torch_utils::TensorFile loaded_file =
      torch_utils::read_safetensors(directory.get_path() / "f");
  EXPECT_EQ(loaded_file.metadata, file.metadata);
  const auto metadata_only_file =
      torch_utils::read_safetensors(directory.get_path() / "f", /*metadata_only=*/true);
  EXPECT_EQ(metadata_only_file.metadata, file.metadata);
  EXPECT_TRUE(metadata_only_file.tensors.empty());
  for (const auto& [name, tensor] : file.tensors) {
    EXPECT_EQ(loaded_file.tensors.at(name).scalar_type(), tensor.scalar_type());
    EXPECT_TRUE(at::equal(loaded_file.tensors.at(name), tensor));
  }
}

TEST(Safetensors, RejectsEveryTruncation) {
  TempDir directory;
  torch_utils::write_safetensors(directory.get_path() / "f", {{{"x", at::ones({3})}}});
  const std::string complete_bytes = read_file(directory.get_path() / "f");
  for (size_t size = 0; size < complete_bytes.size(); ++size) {
    EXPECT_THAT(capture_user_error([&] {
                  torch_utils::read_safetensors(
                      directory.create_file("truncated.bin", complete_bytes.substr(0, size)));
                }),
                HasSubstr("truncated.bin"));
  }
}

TEST(Safetensors, NoCorruptByteChangesTheContent) {
  TempDir directory;
  const at::Tensor tensor = at::arange(6, at::kFloat).view({2, 3});
  torch_utils::write_safetensors(directory.get_path() / "f", {{{"x", tensor}}, {{"key", "0.25"}}});
  const std::string valid_bytes = read_file(directory.get_path() / "f");
  for (size_t offset = 0; offset < valid_bytes.size(); ++offset) {
    std::string bytes = valid_bytes;
    bytes[offset] ^= 1;
    try {
      const auto file = torch_utils::read_safetensors(directory.create_file("corrupt", bytes));
      // Only the name of the checksum's own key is unprotected.
      EXPECT_EQ(bytes.find("osgar_checksum"), std::string::npos) << offset;
      EXPECT_TRUE(file.tensors.at("x").equal(tensor));
      EXPECT_EQ(file.metadata.at("key"), "0.25");
    } catch (const torch_utils::CorruptFileError& error) {
      EXPECT_THAT(error.what(), HasSubstr("Copy it again"));
    }
  }
}

TEST(Safetensors, ChecksumIsStableAndAcceptsInvalidUtf8) {
  const TempDir directory;
  const auto path = directory.get_path() / "f";
  torch_utils::write_safetensors(path, {{{"x", at::ones({3})}}, {{"key", "caf\xe9"}}});
  EXPECT_THAT(read_file(path), HasSubstr(R"("osgar_checksum":"6861023cebad032c")"));
  EXPECT_EQ(torch_utils::read_safetensors(path).metadata.at("key"), "caf\ufffd");
}

TEST(Safetensors, RejectsNonIntegerSizes) {
  TempDir directory;
  torch_utils::write_safetensors(directory.get_path() / "f", {{{"x", at::ones({1000})}}});
  for (const std::string_view size_text : {"1e3 ", "3e44", "1.25"}) {
    std::string bytes = read_file(directory.get_path() / "f");
    bytes.replace(bytes.find("1000"), size_text.size(), size_text);
    EXPECT_THAT(capture_user_error(
                    [&] { torch_utils::read_safetensors(directory.create_file("edited", bytes)); }),
                HasSubstr("non-integer size"));
  }
}

TEST(CopyTensors, ErrorNamesTensorWithMismatchedShape) {
  EXPECT_THAT(capture_user_error([] {
                torch_utils::copy_tensors({{"head", at::ones({6})}}, {{"head", at::ones({4})}},
                                          "f");
              }),
              HasSubstr("head"));
}

}  // namespace
}  // namespace osgar::testing
