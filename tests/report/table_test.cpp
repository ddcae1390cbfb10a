#include "report/table.h"

#include "support/files.h"

namespace osgar::testing {
namespace {

TEST(Table, AlignsByDisplayWidth) {
  report::Table table{.header = {"class", "n", "±"}};
  table.add_row({"défense", "12", "0.5"});
  table.add_row({"扣球", "3"});
  table.add_row({""});
  EXPECT_EQ(table.to_aligned_text(),
            "class     n    ±\n"
            "-------  --  ---\n"
            "défense  12  0.5\n"
            "扣球      3\n"
            "\n");
}

TEST(Table, AlignsControlCharactersAndInvalidUtf8) {
  report::Table table{.header = {"a\nb", "{}"}};
  table.add_row({"caf\xe9", "1"});
  EXPECT_EQ(table.to_aligned_text(), "a\\x0ab  {}\n------  --\ncaf\xe9     1\n");
}

}  // namespace
}  // namespace osgar::testing
