#include "io/csv.h"

#include "io/csv_table.h"
#include "support/files.h"

namespace osgar::testing {
namespace {

TEST(Csv, EscapesTextAndRoundTripsNumbers) {
  io::CsvWriter writer;
  writer << "plain" << "a,\"b\"" << "=1+1" << 0.1 + 0.2 << -3 << true << std::optional<double>();
  writer.end_row();
  EXPECT_EQ(writer.get_text(), "plain,\"a,\"\"b\"\"\",'=1+1,0.30000000000000004,-3,1,\n");
}

TEST(Csv, RoundTripsCells) {
  const std::vector<std::string> cells = {"",        "a,b", "say \"hi\"", "two\nlines", "=1+1",
                                          "'quoted", ""};
  io::CsvWriter writer;
  for (const std::string& cell : cells) writer << cell;
  writer.end_row();
  const std::vector<io::CsvRow> rows = io::parse_csv(writer.get_text() + "last,row");
  ASSERT_EQ(rows.size(), 2);
  EXPECT_EQ(rows[0].cells, cells);
  EXPECT_EQ(rows[1].line_number, 3);
  EXPECT_EQ(rows[1].cells.back(), "row");
}

TEST(CsvTable, QuotesWholeCharactersOfLongCell) {
  TempDir directory;
  const std::string prefix(39, 'x');
  const io::CsvTable table(directory.create_file("a.csv", "fps\n" + prefix + "\u00e9\u00e9\n"),
                           std::vector<std::string>{"fps"});
  EXPECT_THAT(
      capture_user_error([&] { std::ignore = table.get_number(table.get_rows()[0], "fps"); }),
      HasSubstr('"' + prefix + '"'));
}

}  // namespace
}  // namespace osgar::testing
