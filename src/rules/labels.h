#pragma once

#include "rules/inference.h"

// How reads, writes and refusals change what a label is known to have seen of one record.
namespace kslate {

/// Records a read. A program's read replaces the stored versions. A model may never get its answer, or may write before
/// the answer arrives, so its older version stays until a refusal has told it that the field moved.
void note_read(LabelledRead& read, const ShownRecord& shown, Timestamp at, bool by_model);

/// Records that the label has seen its own applied write and, for a model, that write's premises.
void note_write(LabelledRead& read, const Row& row, const Grounds& grounds, Timestamp now, bool by_model);

/// Notes what a refused write's author has now been told about `record`.
void note_refusal(LabelledRead& read, const std::string& record, const Row& row, Timestamp now);

/// Adds a read that is being deleted to its label's trace.
void note_forgotten(LabelledRead& trace, const LabelledRead& read, const RecordState& record);

/// The name of the trace in which a label's deleted reads are recorded. Several labels of an identity can share a
/// trace.
std::string trace_name(std::string_view label);

}  // namespace kslate
