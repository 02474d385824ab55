#pragma once

#include <any>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "api/schema.h"
#include "model/row.h"

// An operation is defined by its typed request: a struct with a `kRoute`, an `Answer` type, a `members()` that lists
// what callers may send, and optionally a `check()` that throws MALFORMED. Routes, decoding, MCP's arguments and the
// OpenAPI document are all made from it.
namespace kslate {

struct Handle;
struct Write;

/// The kind of response that an operation gives when it succeeds.
enum class Answering {
  kDocument,
  /// A document; the reply also says whether the write created its record.
  kMayCreate,
  /// A document; the outcome is still up to someone else, as with a value request.
  kPending,
  kMayFindNoWork,
  /// A finite stream of rows.
  kRows,
  /// An endless stream of rows, each with a cursor.
  kEvents,
};

struct Route {
  std::string_view name;
  std::string_view method;
  /// The URL path, with `{class}`, `{id}`, `{field}` and `{request}` as whole segments.
  std::string_view path;
  std::string_view summary;
  Answering answering = Answering::kDocument;

  constexpr bool writes() const { return method != "GET"; }
  constexpr bool streams() const { return answering == Answering::kRows || answering == Answering::kEvents; }
  constexpr bool names_class() const { return path.find("{class}") != std::string_view::npos; }
  constexpr bool names_record() const { return path.find("{id}") != std::string_view::npos; }
  constexpr bool names_field() const { return path.find("{field}") != std::string_view::npos; }
  constexpr bool names_value_request() const { return path.find("{request}") != std::string_view::npos; }
};

/// Something that a caller may send: a read's query parameter, or a member of a write's body.
struct Parameter {
  std::string_view name;
  /// Its JSON Schema type; empty for any JSON value.
  std::string_view type;
  /// Empty if the parameter is accepted but not advertised.
  std::string_view description;
  /// For documentation only. `check()` or the rules enforce it, with a more helpful message.
  bool required = false;
  /// The minimum, if the parameter is an integer.
  int64_t least = INT64_MIN;
};

/// A parameter, and the member of a typed request into which it is decoded. A write's `std::string` is a short text.
struct Member {
  Parameter parameter;
  std::variant<bool*, std::optional<int64_t>*, std::string*, std::optional<std::string>*, std::optional<Json>*,
               std::optional<Timestamp>*, std::vector<std::string>*, std::optional<std::vector<Premise>>*,
               std::vector<Citation>*, std::vector<Handle>*, std::vector<Write>*>
      target;
};

using Members = std::vector<Member>;

/// Decodes a request's members from `given`. `record` is the record that the request names. Throws MALFORMED or
/// TOO_LARGE.
void decode_members(const Members& members, Json given, bool is_write, const std::string& record);

struct Operation : Route {
  std::vector<Parameter> parameters;
  /// The schema of its answer or, for a stream, of each row.
  Json (*answer_schema)(Schemas&) = nullptr;
  /// Makes its typed request. Throws as `decode_members` does.
  std::any (*decode)(Json given, const std::string& record) = nullptr;
};

/// Operations are compared by address.
using Op = const Operation*;

std::vector<Parameter> advertised(const Members& members);

template <class Typed>
std::any decode_typed(Json given, const std::string& record) {
  Typed typed;
  decode_members(typed.members(), std::move(given), Typed::kRoute.writes(), record);
  if constexpr (requires { typed.check(); }) typed.check();
  return typed;
}

/// The operation that a typed request defines.
template <class Typed>
Op op() {
  static const Operation operation{Typed::kRoute, advertised(Typed().members()), schema_of<typename Typed::Answer>,
                                   decode_typed<Typed>};
  return &operation;
}

}  // namespace kslate
