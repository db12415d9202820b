#include "base/io/files.hpp"

#include <filesystem>

#include "base/io/table.hpp"
#include "tests/support.hpp"

namespace rackcast::testing {
namespace {

std::string utf16_bytes(std::u16string_view text, bool big_endian) {
  std::string bytes;
  for (const char16_t unit : text) {
    bytes += static_cast<char>(big_endian ? unit >> 8 : unit);
    bytes += static_cast<char>(big_endian ? unit : unit >> 8);
  }
  return bytes;
}

std::string text_of(std::string_view bytes) {
  const Scratch scratch;
  return read_text(scratch.write("file", bytes));
}

Table table_of(std::string_view bytes) {
  const Scratch scratch;
  return read_table(scratch.write("table.csv", bytes));
}

TEST(Files, EveryEncodingAndLineEndGivesTheSameText) {
  const std::string clean = "aé€\nb\n";
  EXPECT_EQ(text_of("\uFEFFaé€\r\nb"), clean);
  EXPECT_EQ(text_of("a\xE9\x80\rb\r"), clean);
  for (const bool big_endian : {false, true}) {
    EXPECT_EQ(text_of(utf16_bytes(u"\uFEFFaé€\r\nb\r\n", big_endian)), clean);
    EXPECT_EQ(text_of(utf16_bytes(u"a line 😀", big_endian)), "a line 😀\n");
  }
}

TEST(Files, TheFirstAccentMayComeLateAndStraddleTwoReads) {
  for (const std::size_t length : {(1 << 16) - 1, 200'000}) {
    const std::string start(length, '1');
    EXPECT_EQ(text_of(start + "€ and é\n"), start + "€ and é\n");
    EXPECT_EQ(text_of(start + "\x80 and \xE9"), start + "€ and é\n");
  }
  EXPECT_EQ(text_of("caf\xE9"), "café\n");
  const std::string prose =
      "# The rate is for the whole of the day, and the times are those of the site: 5 µs\n";
  EXPECT_EQ(text_of(prose), prose);
}

TEST(Files, ALineEndMayStraddleTwoReads) {
  const std::string line((1 << 16) - 1, 'x');
  EXPECT_EQ(text_of(line + "\r\nb\r\n"), line + "\nb\n");
}

TEST(Files, GzipIsReadAndACutFileIsRefused) {
  const Scratch scratch;
  const std::string path = scratch.write("a", "one\ntwo\n");
  ASSERT_EQ(shell("gzip '" + path + "'").status, 0);
  EXPECT_EQ(read_text(path + ".gz"), "one\ntwo\n");
  std::filesystem::resize_file(path + ".gz", std::filesystem::file_size(path + ".gz") - 6);
  EXPECT_TRUE(contains(error_of([&] { read_text(path + ".gz"); }), "cut short"));
}

TEST(Files, WhatIsNotTextIsNamed) {
  const Scratch scratch;
  EXPECT_TRUE(contains(error_of([] { text_of("PK\x03\x04rest"); }), "workbook"));
  EXPECT_TRUE(contains(error_of([] { text_of(std::string(9, '\0')); }), "not a text file"));
  EXPECT_TRUE(contains(error_of([&] { read_text(scratch.path("")); }), "is a folder"));
  EXPECT_TRUE(contains(error_of([&] { read_text(scratch.path("none")); }), "No such file"));
}

TEST(Files, AFailedWriteLeavesNothingBehind) {
  const Scratch scratch;
  scratch.write("taken/inside", "");
  EXPECT_TRUE(contains(error_of([&] { write_file(scratch.path("taken"), "x"); }), "cannot write"));
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(scratch.path("")), {}), 1);
}

TEST(Files, AWriteGoesThroughALink) {
  const Scratch scratch;
  std::filesystem::create_symlink(scratch.write("target", "old"), scratch.path("link"));
  write_file(scratch.path("link"), "new\n");
  EXPECT_EQ(read_text(scratch.path("target")), "new\n");
}

TEST(Table, EveryWayOfSavingGivesTheSameNumbers) {
  for (const auto* text : {
           "size,time_us\n1200,0.5\n7,1234.25\n",
           "Size;Time (us)\n1.200;0,5\n7;1.234,25\n",
           "SIZE\tTIME-US\n1 200\t0,5\n7\t1234,25\n",
           "size | time us\n1.2k | 5e-1\n7 | 1'234.25\n",
           "Run 4, rack B\n,,\n\n\"size\",\"time_us\",\n\"1,200\", 0.5 ,\n,,\n7,\"1,234.25\"\n",
           "sep=;\n# a, note\nsize;time_us\n1200;0.5\nsize;time_us\n# more\n7;1234.25",
       }) {
    const Table table = table_of(text);
    ASSERT_EQ(table.rows.size(), 2U) << text;
    EXPECT_EQ(table.integer(0, table.column("size"), 0, 9999), 1200) << text;
    EXPECT_EQ(table.number(0, table.column("time_us")), 0.5) << text;
    EXPECT_EQ(table.number(1, table.column("time_us")), 1234.25) << text;
  }
}

TEST(Table, APointAmongWholeNumbersGroupsThousands) {
  EXPECT_EQ(table_of("t;x\n5;a\n45;b\n118;c\n1.087;d\n").number(3, 0), 1087);
  EXPECT_EQ(table_of("t;x\n5;a\n45;b\n118;c\n1.087;d\n2.5;e\n").number(3, 0), 1.087);
}

TEST(Table, ACommaThatMayMeanEitherIsRefused) {
  const Table table = table_of("t;x\n1,087;a\n");
  EXPECT_TRUE(contains(error_of([&] { table.number(0, 0); }), ":2: t: the comma in '1,087'"));
}

TEST(Table, QuotedCellsHoldDelimitersQuotesAndLines) {
  const Table table = table_of("a,b\n\"x,\"\"y\"\"\nz\",1\nw,n/a\n");
  EXPECT_EQ(table.rows[0][0], "x,\"y\"\nz");
  EXPECT_EQ(table.lines, (std::vector{2, 4}));
  EXPECT_EQ(table.optional_number(1, 1), std::nullopt);
  EXPECT_EQ(table_of(to_csv(table)).rows, table.rows);
}

TEST(Table, BrokenRowsAreRefusedAtTheirLine) {
  EXPECT_TRUE(contains(error_of([] { table_of("a,b\n1,2\n1,2,3\n"); }), ":3: 3 cells"));
  EXPECT_TRUE(contains(error_of([] { table_of("a,b\n1,\"2\n3,4\n"); }), ":2: a quote opens"));
  EXPECT_TRUE(contains(error_of([] { table_of("a,b\n1,2\n").column("c"); }), "are: a, b"));
  EXPECT_TRUE(contains(error_of([] { table_of("a,A\n1,2\n").column("a"); }), "two columns"));
}

TEST(Table, AFormulaIsWrittenAsText) {
  const std::vector<std::string> cells{"=1+1", "-2.5", "@a,b"};
  EXPECT_EQ(csv_line(cells), "'=1+1,-2.5,\"'@a,b\"\n");
}

}  // namespace
}  // namespace rackcast::testing
