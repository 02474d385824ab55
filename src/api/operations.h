#pragma once

#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "model/command.h"

namespace kslate {

enum class Op {
  kWhoami,
  kListClasses,
  kGetClass,
  kGetRecord,
  kGetField,
  kPut,
  kAppend,
  kClaim,
  kCheckpoint,
  kResume,
  kHistory,
  kBlame,
  kExport,
  kVerify,
  kGetArchive,
  kVerifyStore,
  kListRecords,
  kClaimNext,
  kWatch,
  kTransaction,
  kClassHistory,
  kImpact,
  kWhy,
  kRedact,
  kRequest,
  kDecline,
  kGetRequest,
  kListRequests,
  kGrant,
  kSpend,
  kRevoke,
  kGetView,
};

/// A query parameter, or a member of a body.
struct Parameter {
  std::string_view name;
  /// Its JSON Schema type; empty for any JSON value.
  std::string_view type;
  std::string_view description;
  bool required = false;
};

/// The one description of an operation, from which routes, clients and the OpenAPI document are made.
struct Operation {
  Op op;
  std::string_view name;
  std::string_view method;
  /// With `{class}`, `{id}`, `{field}` and `{request}` as whole segments.
  std::string_view path;
  std::string_view summary;
  /// The name of its answer's schema.
  std::string_view answer;
  /// A write's are in its body, and a read's in its query.
  std::vector<Parameter> parameters;
  /// Set on writes to one named record.
  std::optional<Verb> verb;

  bool writes() const { return method != "GET"; }
  bool names_field() const { return path.find("{field}") != std::string_view::npos; }
  bool names_request() const { return path.find("{request}") != std::string_view::npos; }
  bool names_record() const { return path.find("{id}") != std::string_view::npos; }
};

std::span<const Operation> operations();
const Operation& operation_of(Op op);
/// Of an answer that is no refusal.
std::string_view media_type_of(Op op);

}  // namespace kslate
