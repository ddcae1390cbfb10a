#include "osgar/io/text_rows.h"

#include "support/files.h"

namespace osgar::io {
namespace {

using namespace osgar::testing;

std::vector<int64_t> parse_integers(std::string_view text) {
  TempDir directory;
  std::vector<int64_t> numbers;
  for_each_row(directory.create_file("a.txt", text), [&](const TextRow& row) {
    for (size_t i = 0; i < row.fields.size(); ++i) numbers.push_back(row.get_integer(i));
    numbers.push_back(0);
  });
  return numbers;
}

std::string capture_row_error(std::string_view text) {
  return capture_user_error([&] { parse_integers(text); });
}

TEST(TextRows, AcceptsAllSeparatorsAndEncodings) {
  for (const char* text :
       {"1 -2\n3 4\n", "1\t-2\r\n3\t4", "1,-2\r3,4\r", "\uFEFF1;-2;\n;;\n\n3; 4;\n",
        "Export of 2024\nframe,x1\n\"1\",\"-2\"\n# checked\n 003|+4.0 \n"}) {
    EXPECT_THAT(parse_integers(text), ElementsAre(1, -2, 0, 3, 4, 0)) << text;
  }
  EXPECT_THAT(parse_integers({"\xff\xfe\x37\0", 4}), ElementsAre(7, 0));  // UTF-16
}

TEST(TextRows, ErrorsReportLineAndField) {
  EXPECT_THAT(capture_row_error("1 2\r\n\r\n3 x\r\n"), HasSubstr("a.txt:3: field 2 is \"x\""));
  EXPECT_THAT(capture_row_error("1 2.5\n"),
              HasSubstr("a.txt:1: field 2 is 2.5, but must be an integer"));
  EXPECT_THAT(capture_row_error("1 nan\n"), HasSubstr("must be an integer"));
}

TEST(TextRows, DoesNotSkipCorruptRowAsHeader) {
  EXPECT_THAT(capture_row_error("x1 2 3\n4 5 6\n"), HasSubstr("a.txt:1: field 1"));
  EXPECT_THAT(capture_row_error("1 2\nframe x\n"), HasSubstr("a.txt:2: field 1"));
}

TEST(TextRows, DoesNotSkipSpreadsheetErrorAsComment) {
  for (const std::string line : {"#DIV/0!\t2\t3", "\"#N/A\",2", "#NAME?", "#REF!;#REF!", "#NV;2;3",
                                 "#N/D #N/D #N/D", "######## 2 3", "#N/B set 1 2 3 4 standing"}) {
    EXPECT_THAT(capture_row_error("1 2 3\n" + line), HasSubstr("a.txt:2: field 1 is \"#")) << line;
    EXPECT_THAT(capture_row_error(line + "\n1 2 3"), HasSubstr("a.txt:1: field 1 is \"#")) << line;
  }
}

TEST(TextRows, SkipsCommentsAndCommentedOutRows) {
  for (const std::string line :
       {"#", "# 4 5 6", "#400 5 6", "#400.jpg 5 6", "## 4 5 6", "#frame,x,y", "#TODO",
        "#sequence 5", "########", "### Part 2 ###", "# DIV/0! 5 6"}) {
    EXPECT_THAT(parse_integers(fmt::format("{0}\n1 2\n{0}", line)), ElementsAre(1, 2, 0)) << line;
  }
}

TEST(TextRows, RejectsNonTabularInput) {
  EXPECT_THAT(capture_row_error(""), HasSubstr("no rows"));
  EXPECT_THAT(capture_row_error("<html>Not Found</html>\n"), HasSubstr("no rows"));
  EXPECT_THAT(capture_row_error({"1\0", 2}), HasSubstr("Save it as UTF-8"));
  EXPECT_THAT(capture_row_error(std::string(kMaxTextRowsBytes + 1, '1')),
              HasSubstr("larger than 16 MiB"));
}

}  // namespace
}  // namespace osgar::io
