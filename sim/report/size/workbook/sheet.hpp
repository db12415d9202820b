// An Excel workbook, and columns of labelled cells in its sheets.
#pragma once

#include <fmt/core.h>
#include <xlsxwriter.h>

#include <array>
#include <cstdio>
#include <fstream>
#include <map>
#include <memory>
#include <sstream>

#include "base/io/encoding.hpp"
#include "sim/report/size/workbook/formula.hpp"

namespace rackcast {

inline constexpr const char* whole_money = "$#,##0";
inline constexpr const char* cents = "$#,##0.000";
inline constexpr const char* whole_number = "#,##0";
inline constexpr const char* decimal_number = "#,##0.00";
inline constexpr const char* percentage = "0%";

enum class CellLook : std::uint8_t { plain, input, result, heading, prose };

/// libxlsxwriter 1.1.4 writes only to a path, so it is given that of an unnamed temporary file.
class Workbook {
 public:
  /// Without dollars, sums of money have no sign.
  explicit Workbook(bool has_dollars)
      : has_dollars_(has_dollars),
        file_(std::tmpfile(), &std::fclose),
        book_(nullptr, &lxw_workbook_free) {
    if (!file_) throw std::runtime_error("cannot make a temporary file for the workbook");
    path_ = fmt::format("/dev/fd/{}", fileno(file_.get()));
    book_.reset(workbook_new(path_.c_str()));
    if (!book_) throw std::bad_alloc();
    // A fixed date keeps the bytes the same from run to run.
    lxw_doc_properties properties{};
    properties.created = 946'684'800;
    workbook_set_properties(book_.get(), &properties);
  }

  lxw_worksheet* sheet(const char* name) { return workbook_add_worksheet(book_.get(), name); }

  lxw_format* format(CellLook look, const std::string& digits = "") {
    lxw_format*& known = formats_[{look, digits}];
    if (known != nullptr) return known;
    constexpr lxw_color_t input_blue = 0x0000FF;
    constexpr lxw_color_t wash = 0xEEF4FB;
    known = workbook_add_format(book_.get());
    if (!digits.empty()) {
      format_set_num_format(known, (has_dollars_ ? digits : replace_all(digits, "$", "")).c_str());
      format_set_align(known, LXW_ALIGN_RIGHT);
    }
    if (look == CellLook::input) format_set_font_color(known, input_blue);
    if (look == CellLook::result || look == CellLook::heading) format_set_bold(known);
    if (look == CellLook::heading) format_set_bg_color(known, wash);
    if (look == CellLook::prose) format_set_text_wrap(known);
    format_set_align(known, LXW_ALIGN_VERTICAL_TOP);
    return known;
  }

  std::string bytes() {
    const lxw_error error = workbook_close(book_.release());
    if (error != LXW_NO_ERROR)
      throw std::runtime_error(std::string("cannot write the workbook: ") + lxw_strerror(error));
    std::ostringstream content;
    content << std::ifstream(path_, std::ios::binary).rdbuf();
    return content.str();
  }

 private:
  bool has_dollars_;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_;
  std::string path_;
  std::unique_ptr<lxw_workbook, void (*)(lxw_workbook*)> book_;
  std::map<std::pair<CellLook, std::string>, lxw_format*> formats_;
};

/// A string cell is never read as a formula, whatever it starts with.
inline void write_text(lxw_worksheet* sheet, int row, int column, const std::string& text,
                       lxw_format* format) {
  worksheet_write_string(sheet, row, column, valid_utf8(text).c_str(), format);
}

/// Fills one candidate's column from the top, with the labels in the first column. Unless told
/// otherwise, it shows numbers whole and formulas as money.
struct CandidateColumn {
  Workbook& book;
  lxw_worksheet* sheet;
  int column;
  std::string name;
  int row = 0;
  std::string prefix;  ///< Of its cells' names, where another sheet uses them.

  void heading(const std::string& label) {
    if (row > 0) ++row;
    write_text(sheet, row, column, name, book.format(CellLook::heading, "@"));
    finish(label, CellLook::heading);
  }

  /// Returns the cell's name.
  std::string words(const std::string& label, const std::string& text,
                    CellLook look = CellLook::prose) {
    write_text(sheet, row, column, text, book.format(look, "@"));
    return finish(label, CellLook::plain);
  }

  Formula number(const std::string& label, Figure value, const char* digits = whole_number,
                 CellLook look = CellLook::plain) {
    if (value) {
      worksheet_write_number(sheet, row, column, *value, book.format(look, digits));
    } else {
      write_text(sheet, row, column, std::string(unknown_text), book.format(look, digits));
    }
    return Formula::cell(finish(label, CellLook::plain), value);
  }
  Formula input(const std::string& label, Figure value, const char* digits = whole_number) {
    return number(label, value, digits, CellLook::input);
  }

  Formula formula(const std::string& label, const Formula& formula,
                  const char* digits = whole_money, CellLook look = CellLook::plain) {
    const std::string text = formula.text();
    lxw_format* format = book.format(look, digits);
    if (formula.value()) {
      worksheet_write_formula_num(sheet, row, column, text.c_str(), format, *formula.value());
    } else {
      worksheet_write_formula_str(sheet, row, column, text.c_str(), format, unknown_text.data());
    }
    return Formula::cell(finish(label, look), formula.value());
  }

  /// Labels the row and moves on. Returns the name of the row's cell.
  std::string finish(const std::string& label, CellLook look) {
    write_text(sheet, row, 0, label, book.format(look));
    std::array<char, LXW_MAX_CELL_NAME_LENGTH> cell{};
    lxw_rowcol_to_cell(cell.data(), row++, column);
    return prefix + cell.data();
  }
};

}  // namespace rackcast
