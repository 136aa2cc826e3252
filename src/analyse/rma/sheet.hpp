#pragma once

#include <array>
#include <map>
#include <string>
#include <vector>

#include <optional>
#include "analyse/audit/result.hpp"
#include "analyse/rma/cards.hpp"

// What goes on a card's RMA sheet. The page and the `rma` command only lay it out. All its texts are
// printable, and none is cut.
namespace gpucensus::inline analyse::rma {

// `raised` marks evidence of a fault, and `lacking` a value that was not read. The rest are a finding's.
enum class Mark { plain, raised, lacking, fail, warn, info, waived };
inline constexpr std::array<std::string_view, 7> mark_names{"plain", "raised", "lacking", "fail",
                                                            "warn",  "info",   "waived"};
inline std::string_view name_of(Mark mark) { return mark_names.at(static_cast<std::size_t>(mark)); }

struct Line {
  std::string label;
  std::string value;
  // A value's date if it is not the present census's, or a like remark.
  std::string note;
  Mark mark = Mark::plain;
  // Set if the value is this column's, of the card or its node in the present census.
  std::optional<ColumnId> column;

  friend bool operator==(const Line&, const Line&) = default;
};

// Lines hold short values, findings, or long texts.
enum class Layout { facts, remarks, passages };
inline constexpr std::array<std::string_view, 3> form_names{"facts", "remarks", "passages"};
inline std::string_view name_of(Layout form) { return form_names.at(static_cast<std::size_t>(form)); }

struct Section {
  std::string_view title;
  Layout form = Layout::facts;
  std::string note;
  std::vector<Line> lines;

  bool is_empty() const { return note.empty() && lines.empty(); }
};

// Every sheet has the same sections, some of them empty.
using Sheet = std::vector<Section>;

// Whether a sheet reads this column of an earlier census.
bool reads_earlier(TableKind table, const ColumnInfo& column);

// The census and its audit must outlive it.
class SheetMaker {
 public:
  SheetMaker(const Census& census, const audit::Result& audit);

  Sheet make(const Card& card) const;

 private:
  Section findings_of(const Card& card) const;

  const Census& census_;
  const audit::Result& audit_;
  // By device row, the findings that are charged to a card or its slot.
  std::multimap<std::size_t, std::size_t> findings_;
};

// For a ticket.
std::string format_sheet(const Sheet& sheet);

}  // namespace gpucensus::analyse::rma
