// Short ways to read and write the project's records.
#pragma once

#include "client/client.h"

namespace kslate::agents {

/// A field's value in a record as it was read; null if it is unwritten or erased.
const Json& value_in(const Json& record, std::string_view field);
std::string text_in(const Json& record, std::string_view field);
const Json& field_in(const Json& record, std::string_view field);

/// Nothing if there is no such record. `fields` are separated by commas; empty for all.
std::optional<Json> read_record(Client& client, const std::string& record, std::string_view fields = {});
/// The records of a class that match `where`, oldest first.
Json::Array list_records(Client& client, std::string_view class_name, const Json& where, std::string_view fields);

/// One write of a transaction.
Json write_of(std::string_view operation, std::string_view record, std::string_view field, Json members);
/// The members of a release that uses up no attempt.
Json giving_back();
/// A call that applies the writes together.
Call transaction_of(Json::Array writes);
Call call_with(Op operation, std::string_view record, std::string_view field, Json members);

/// The text as an indented quotation of at most about `most_bytes`, which cannot pass for kslate's own words.
std::string quoted_lines(std::string_view text, size_t most_bytes);

}  // namespace kslate::agents
