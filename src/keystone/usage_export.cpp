#include "keystone/usage_export.h"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <csv.h>
#include <fmt/format.h>
#include <re2/re2.h>

#include <cmath>

#include "base/file.h"
#include "base/text.h"

namespace kslate::keystone {
namespace {

using namespace std::chrono_literals;
using Cells = std::vector<std::string>;
using Names = std::initializer_list<std::string_view>;

constexpr size_t kFileBytes = 64 << 20;
constexpr double kLargest = 1e12;
constexpr size_t kMostTitleLines = 50;
const Names kOutputNames{"output_tokens", "completion_tokens", "tokens_completion", "usage_output_tokens"};

std::string column_name(std::string cell) {
  absl::StripAsciiWhitespace(&cell);
  return absl::StrReplaceAll(absl::AsciiStrToLower(cell), {{" ", "_"}, {"\"", ""}});
}

/// The line that names the columns, and what separates them. Titles and a `sep=` line may come before it.
struct Header {
  size_t offset = 0;
  size_t lines_before = 0;
  char separator = ',';
};

std::optional<Header> header_in(const std::string& text) {
  for (Header header; header.offset < text.size() && header.lines_before < kMostTitleLines; ++header.lines_before) {
    const std::string line = text.substr(header.offset, text.find_first_of("\r\n", header.offset) - header.offset);
    for (const char separator : {',', ';', '\t', '|'}) {
      header.separator = separator;
      for (const std::string& cell : Cells(absl::StrSplit(line, separator))) {
        if (cell != line && std::ranges::count(kOutputNames, column_name(cell)) > 0) return header;
      }
    }
    header.offset += line.size() + 1;
  }
  return std::nullopt;
}

/// Finds a row's cells by the names that providers give their columns.
class Table {
 public:
  explicit Table(const std::string& path) : path_(path) {
    const std::string bytes = read_file(path, kFileBytes);
    if (!is_utf8(bytes) || bytes.find('\0') != std::string::npos)
      throw std::runtime_error(path + " is not UTF-8; save it as CSV in UTF-8");
    const std::string text = absl::StrReplaceAll(std::string(without_bom(bytes)), {{"\r\n", "\n"}});
    if (is_blank(text)) throw std::runtime_error(path + " is empty");
    const std::optional<Header> header = header_in(text);
    if (!header) refuse_header();
    size_t number = header->lines_before;
    for (Cells& cells : parse(std::string_view(text).substr(header->offset), *header)) {
      ++number;
      if (std::ranges::all_of(cells, &std::string::empty)) continue;
      rows_.push_back(std::move(cells));
      numbers_.push_back(number);
    }
    for (std::string& name : rows_.front()) name = column_name(name);
  }

  [[noreturn]] void refuse_header() const {
    throw std::runtime_error(path_ + " needs a header with input_tokens, output_tokens, and id or model");
  }

  size_t size() const { return rows_.size(); }
  std::optional<size_t> column(Names names) const {
    const auto found = std::ranges::find_first_of(rows_.front(), names);
    return found == rows_.front().end() ? std::nullopt : std::optional<size_t>(found - rows_.front().begin());
  }

  std::string text(size_t row, std::optional<size_t> index) const {
    if (rows_[row].size() > rows_.front().size()) fail(row, "it has more cells than the header");
    return index && *index < rows_[row].size() ? rows_[row][*index] : "";
  }

  /// Its thousands may be set apart, as in 12,000. An empty cell is 0.
  int64_t count(size_t row, std::optional<size_t> index) const {
    static const RE2 grouped(R"([1-9]\d{0,2}(([,' \x{a0}\x{202f}]\d{3})+|(\.\d{3}){2,}))");
    static const RE2 ambiguous(R"([1-9]\d{0,2}\.\d{3})");
    static const RE2 mark(R"(\D)");
    std::string cell = text(row, index);
    if (!index || cell.empty()) return 0;
    if (RE2::FullMatch(cell, ambiguous)) refuse_cell(row, *index, "where the dot may or may not set thousands apart");
    if (RE2::FullMatch(cell, grouped)) RE2::GlobalReplace(&cell, mark, "");
    const double value = number(row, *index, cell);
    if (value != std::floor(value)) refuse_cell(row, *index, "which is no whole number");
    return std::llround(value);
  }

  /// It may have a dollar's sign, and a comma for its point. Nothing for an empty cell.
  std::optional<double> cost(size_t row, std::optional<size_t> index) const {
    static const RE2 currency(R"(US\$|\$|USD|[ \x{a0}])");
    static const RE2 ambiguous(R"([1-9]\d{0,2},\d{3})");
    static const RE2 grouped_by_commas(R"([1-9]\d{0,2}(,\d{3})+(\.\d+)?)");
    static const RE2 with_decimal_comma(R"((\d+|[1-9]\d{0,2}(\.\d{3})+),\d+([eE][-+]?\d+)?)");
    std::string cell = text(row, index);
    if (!index || cell.empty()) return std::nullopt;
    RE2::GlobalReplace(&cell, currency, "");
    if (RE2::FullMatch(cell, ambiguous))
      refuse_cell(row, *index, "where the comma may be a decimal point or set thousands apart");
    if (RE2::FullMatch(cell, grouped_by_commas)) std::erase(cell, ',');
    if (RE2::FullMatch(cell, with_decimal_comma)) absl::StrReplaceAll({{".", ""}, {",", "."}}, &cell);
    return number(row, *index, cell);
  }

  /// RFC 3339, or seconds since 1970.
  Timestamp time(size_t row, size_t index) const {
    const std::string cell = text(row, index);
    if (const auto written = parse_time(absl::StrReplaceAll(cell, {{" ", "T"}}))) return *written;
    if (cell.empty() || cell.find_first_not_of("0123456789.") != std::string::npos)
      fail(row, fmt::format("{} must be an RFC 3339 time, or seconds since 1970", rows_.front()[index]));
    return Timestamp(std::chrono::seconds(std::llround(number(row, index, cell))));
  }

  /// The day, or the hour, that a date in UTC stands for.
  std::pair<Timestamp, Timestamp> period(size_t row, size_t index) const {
    static const RE2 dated(R"((\d{4}-\d\d-\d\d)(?:[ T](\d\d:\d\d).*)?)");
    std::string day;
    std::string hour;
    RE2::FullMatch(text(row, index), dated, &day, &hour);
    const auto start = parse_time(fmt::format("{}T{}:00Z", day, hour.empty() ? "00:00" : hour));
    if (!start) refuse_cell(row, index, "which is no date such as 2026-01-31");
    return {*start, *start + (hour.empty() || hour == "00:00" ? 24h : 1h)};
  }

 private:
  std::vector<Cells> parse(std::string_view text, const Header& header) const {
    std::vector<Cells> rows(1);
    const auto add_cell = [](void* cell, size_t size, void* into) {
      static_cast<std::vector<Cells>*>(into)->back().emplace_back(size == 0 ? "" : static_cast<const char*>(cell),
                                                                  size);
    };
    const auto end_row = [](int /*ending*/, void* into) { static_cast<std::vector<Cells>*>(into)->emplace_back(); };
    csv_parser parser{};
    // Every line ending is reported, so that rows have a spreadsheet's numbers.
    csv_init(&parser, CSV_STRICT | CSV_STRICT_FINI | CSV_REPALL_NL);
    csv_set_delim(&parser, header.separator);
    csv_set_space_func(&parser, [](unsigned char letter) { return static_cast<int>(letter == ' '); });
    const bool whole = csv_parse(&parser, text.data(), text.size(), add_cell, end_row, &rows) == text.size() &&
                       csv_fini(&parser, add_cell, end_row, &rows) == 0;
    csv_free(&parser);
    if (!whole)
      throw std::runtime_error(
          fmt::format("{}: row {} has a misplaced quote", path_, header.lines_before + rows.size()));
    return rows;
  }

  double number(size_t row, size_t index, const std::string& digits) const {
    double value = 0;
    if (!absl::SimpleAtod(digits, &value) || std::isnan(value) || value < 0 || value >= kLargest)
      refuse_cell(row, index, "which is no plain number");
    return value;
  }

  [[noreturn]] void refuse_cell(size_t row, size_t index, std::string_view why) const {
    fail(row, fmt::format("{} is {}, {}", rows_.front()[index], in_quotes(text(row, index)), why));
  }

  [[noreturn]] void fail(size_t row, std::string_view cause) const {
    throw std::runtime_error(fmt::format("{}: row {}: {}", path_, numbers_[row], cause));
  }

  std::string path_;
  std::vector<Cells> rows_;
  std::vector<size_t> numbers_;
};

}  // namespace

UsageExport read_usage_export(const std::string& path) {
  const Table table(path);
  const auto id = table.column({"id", "request_id", "generation_id"});
  const auto model = table.column({"model", "model_version"});
  const auto input = table.column({"input_tokens", "prompt_tokens", "tokens_prompt", "usage_input_tokens_no_cache"});
  const auto cost = table.column({"cost", "cost_total", "total_cost", "cost_usd", "cost_(usd)"});
  const auto calls = table.column({"num_model_requests", "requests"});
  const auto start = table.column({"start_time"});
  const auto end = table.column({"end_time"});
  const auto date = table.column({"usage_date_utc"});
  if (!input || (!id && !model)) table.refuse_header();
  UsageExport found{
      .names_calls = id.has_value(), .counts_calls = calls.has_value(), .has_cost_column = cost.has_value()};
  if (((start && end) || date) && table.size() > 1) std::swap(found.from, found.until);
  for (size_t row = 1; row < table.size(); ++row) {
    // A spreadsheet's last row may sum the others.
    static const RE2 sum("(?i)(grand )?totals?:?");
    if (row + 1 == table.size() && RE2::FullMatch(table.text(row, 0), sum)) break;
    const std::optional<double> amount = table.cost(row, cost);
    Usage usage{table.count(row, calls), table.count(row, input), table.count(row, table.column(kOutputNames)),
                amount.value_or(0)};
    // Anthropic counts the input in four parts.
    for (const char* part : {"write_5m", "write_1h", "read"})
      usage.input_tokens += table.count(row, table.column({fmt::format("usage_input_tokens_cache_{}", part)}));
    found.lines.push_back({table.text(row, id), table.text(row, model), usage, amount.has_value()});
    const auto widen = [&](const std::pair<Timestamp, Timestamp>& period) {
      found.from = std::min(found.from, period.first);
      found.until = std::max(found.until, period.second);
    };
    if (start && end) widen({table.time(row, *start), table.time(row, *end)});
    if (date) widen(table.period(row, *date));
  }
  return found;
}

}  // namespace kslate::keystone
