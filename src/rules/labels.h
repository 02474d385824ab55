#pragma once

#include "rules/inference.h"

// How reads, writes and refusals change what a label is known to have seen of one record.
namespace kslate {

/// A program's read replaces the stored versions. A model may never get its answer, or may have written before it
/// came, so there an older version stays until a refusal has told the model that the field moved.
void note_read(LabelledRead& read, const ShownRecord& shown, Timestamp at, bool by_model);

/// Lets a label vouch for its own applied write, and a model for the premises that it proved to know.
void note_write(LabelledRead& read, const Row& row, const Grounds& grounds, Timestamp now, bool by_model);

/// Notes what a refused write's author has now been told about `record`.
void note_refusal(LabelledRead& read, const std::string& record, const Row& row, Timestamp now);

/// Adds a read that is being deleted to what stays of its label.
void note_forgotten(LabelledRead& trace, const LabelledRead& read, const RecordState& record);

/// Which of an identity's traces of forgotten reads a label shares.
std::string trace_name(std::string_view label);

}  // namespace kslate
