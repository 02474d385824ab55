#pragma once

#include <vector>

#include "rules/chain.h"

// Rows as people read them. They come newest first.
namespace kslate::cli {

void print_history_row(const CheckedRow& checked, bool name_record);

/// Prints a row with its full time and its whole value.
void print_whole_row(const CheckedRow& checked);
/// Prints a field's rows. `definition` is the field as its class describes it.
void print_blame(const std::string& field, const Json& definition, const std::vector<CheckedRow>& rows);

}  // namespace kslate::cli
