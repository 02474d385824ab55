#include "keystone/usage_export.h"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_replace.h>
#include <csv.h>
#include <fmt/format.h>

#include <cmath>

#include "base/text.h"

namespace kslate::keystone {
namespace {

constexpr size_t kFileBytes = 64 << 20;
constexpr double kLargest = 1e12;

using Cells = std::vector<std::string>;

std::vector<Cells> parse_csv(const std::string& path) {
  const std::string bytes = read_file(path, kFileBytes);
  if (!is_utf8(bytes) || bytes.find('\0') != std::string::npos)
    throw std::runtime_error(path + " is not UTF-8; save it as CSV in UTF-8");
  // Every line ending is reported, so that rows have a spreadsheet's numbers.
  const std::string text = absl::StrReplaceAll(std::string(without_bom(bytes)), {{"\r\n", "\n"}});
  std::vector<Cells> rows(1);
  const auto add_cell = [](void* cell, size_t size, void* into) {
    static_cast<std::vector<Cells>*>(into)->back().emplace_back(size == 0 ? "" : static_cast<const char*>(cell), size);
  };
  const auto end_row = [](int /*ending*/, void* into) { static_cast<std::vector<Cells>*>(into)->emplace_back(); };
  csv_parser parser{};
  csv_init(&parser, CSV_STRICT | CSV_STRICT_FINI | CSV_REPALL_NL);
  const bool whole = csv_parse(&parser, text.data(), text.size(), add_cell, end_row, &rows) == text.size() &&
                     csv_fini(&parser, add_cell, end_row, &rows) == 0;
  csv_free(&parser);
  if (!whole)
    throw std::runtime_error(
        fmt::format("{}: row {} has a misplaced quote; it must be CSV, with commas", path, rows.size()));
  return rows;
}

/// Finds a row's cells by the names that providers give their columns.
class Table {
 public:
  explicit Table(const std::string& path) : path_(path) {
    for (size_t number = 0; Cells & cells : parse_csv(path)) {
      ++number;
      if (std::ranges::all_of(cells, &std::string::empty)) continue;
      rows_.push_back(std::move(cells));
      numbers_.push_back(number);
    }
    if (rows_.empty()) throw std::runtime_error(path + " is empty");
    for (std::string& name : rows_.front()) name = absl::StrReplaceAll(absl::AsciiStrToLower(name), {{" ", "_"}});
  }

  size_t size() const { return rows_.size(); }
  std::optional<size_t> column(std::initializer_list<std::string_view> names) const {
    const auto found = std::ranges::find_first_of(rows_.front(), names);
    return found == rows_.front().end() ? std::nullopt : std::optional<size_t>(found - rows_.front().begin());
  }

  std::string text(size_t row, std::optional<size_t> index) const {
    if (rows_[row].size() > rows_.front().size()) fail(row, "it has more cells than the header");
    return index && *index < rows_[row].size() ? rows_[row][*index] : "";
  }

  double number(size_t row, std::optional<size_t> index) const {
    const std::string cell = text(row, index);
    double value = 0;
    if (!cell.empty() && (!absl::SimpleAtod(cell, &value) || std::isnan(value) || value < 0 || value >= kLargest)) {
      fail(row, fmt::format("{} is {}, which is no plain number", rows_.front()[*index], in_quotes(cell)));
    }
    return value;
  }
  int64_t count(size_t row, std::optional<size_t> index) const {
    const double value = number(row, index);
    if (value != std::floor(value))
      fail(row, fmt::format("{} is {}, which is no whole number", rows_.front()[*index], in_quotes(text(row, index))));
    return std::llround(value);
  }

  /// RFC 3339, or seconds since 1970.
  Timestamp time(size_t row, size_t index) const {
    const auto written = parse_time(absl::StrReplaceAll(text(row, index), {{" ", "T"}}));
    if (written) return *written;
    if (text(row, index).empty() || text(row, index).find_first_not_of("0123456789.") != std::string::npos) {
      fail(row, fmt::format("{} must be an RFC 3339 time, or seconds since 1970", rows_.front()[index]));
    }
    return Timestamp(std::chrono::seconds(std::llround(number(row, index))));
  }

 private:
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
  const auto model = table.column({"model"});
  const auto input = table.column({"input_tokens", "prompt_tokens", "tokens_prompt"});
  const auto output = table.column({"output_tokens", "completion_tokens", "tokens_completion"});
  const auto cost = table.column({"cost", "cost_total", "total_cost", "cost_usd", "cost_(usd)"});
  const auto calls = table.column({"num_model_requests", "requests"});
  const auto start = table.column({"start_time"});
  const auto end = table.column({"end_time"});
  if (!input || !output || (!id && !model)) {
    throw std::runtime_error(path +
                             " needs a header, separated by commas, with input_tokens, output_tokens, and id or model");
  }
  UsageExport found{.names_calls = id.has_value(), .counts_calls = calls.has_value(), .has_cost = cost.has_value()};
  const bool has_period = start && end && table.size() > 1;
  if (has_period) std::swap(found.from, found.until);
  for (size_t row = 1; row < table.size(); ++row) {
    found.lines.push_back(
        {table.text(row, id),
         table.text(row, model),
         {table.count(row, calls), table.count(row, input), table.count(row, output), table.number(row, cost)}});
    if (!has_period) continue;
    found.from = std::min(found.from, table.time(row, *start));
    found.until = std::max(found.until, table.time(row, *end));
  }
  return found;
}

}  // namespace kslate::keystone
