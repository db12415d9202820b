// A report's content, written once and shown as terminal text or as a self-contained HTML file.
#pragma once

#include <numeric>
#include <string>
#include <vector>

#include "base/value.hpp"
#include "sim/report/chart.hpp"

namespace rackcast {

/// The first row is the header.
using CellRows = std::vector<std::vector<std::string>>;

struct KeyFigure {
  std::string value;
  std::string label;
};

struct PageBar {
  std::string label;
  std::vector<double> parts;  ///< One for each name in the legend.
  std::string text;

  double length() const { return std::accumulate(parts.begin(), parts.end(), 0.0); }
};

/// All strings are plain text, and stay text whatever they hold.
class Page {
 public:
  virtual ~Page() = default;

  virtual void title(const std::string& title, const std::string& subtitle) = 0;
  /// The conclusion, set apart.
  virtual void answer(const std::string& text) = 0;
  virtual void heading(const std::string& text) = 0;
  virtual void paragraph(const std::string& text) = 0;
  virtual void note(const std::string& text) = 0;
  /// `stressed` is a row to pick out, or 0.
  virtual void table(const CellRows& rows, std::size_t stressed) = 0;
  /// A table too wordy for a terminal, where its first two cells head a list of the rest.
  virtual void records(const CellRows& rows) { table(rows, 0); }
  virtual void bullets(const std::vector<std::string>& items) = 0;
  virtual void bars(const std::vector<std::string>& legend, const std::vector<PageBar>& bars) = 0;
  /// These two repeat what the words and tables say, so plain text leaves them out.
  virtual void figures(const std::vector<KeyFigure>& /*figures*/) {}
  virtual void charts(const std::vector<Chart>& /*charts*/) {}
};

/// The two lines on the trace that `fields` were simulated from, if there was one.
void add_trace_summary(const Value& fields, Page& page);

class TextPage final : public Page {
 public:
  void title(const std::string& title, const std::string& subtitle) override;
  void answer(const std::string& text) override;
  void heading(const std::string& text) override;
  void paragraph(const std::string& text) override;
  void note(const std::string& text) override;
  void table(const CellRows& rows, std::size_t stressed) override;
  void records(const CellRows& rows) override;
  void bullets(const std::vector<std::string>& items) override;
  void bars(const std::vector<std::string>& legend, const std::vector<PageBar>& bars) override;

  const std::string& text() const { return text_; }

 private:
  std::string text_;
};

class HtmlPage final : public Page {
 public:
  void title(const std::string& title, const std::string& subtitle) override;
  void answer(const std::string& text) override;
  void heading(const std::string& text) override;
  void paragraph(const std::string& text) override;
  void note(const std::string& text) override;
  void table(const CellRows& rows, std::size_t stressed) override;
  void bullets(const std::vector<std::string>& items) override;
  void figures(const std::vector<KeyFigure>& figures) override;
  void charts(const std::vector<Chart>& charts) override;
  void bars(const std::vector<std::string>& legend, const std::vector<PageBar>& bars) override;

  /// A heading that starts a printed page.
  void chapter(const std::string& text);
  void subheading(const std::string& text);
  void listing(const std::string& text);
  /// `svg` is markup, whose maker has escaped its text.
  void drawing(const std::string& svg, const std::string& caption);

  std::string html() const;

 private:
  void element(std::string_view tag, std::string_view style, const std::string& text);

  std::string title_;
  std::string body_;
};

}  // namespace rackcast
