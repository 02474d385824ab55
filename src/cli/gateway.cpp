#include "cli/gateway.h"

#include "base/text.h"
#include "cli/input.h"
#include "cli/stores.h"
#include "cli/terminal.h"

namespace kslate::cli {

std::unique_ptr<Client> connect_to_server(const Arguments& arguments) {
  const ClientCredentials& credentials = arguments.credentials;
  if (credentials.certificate_file.empty() && !credentials.key_file.empty()) throw UsageError("--key needs --cert");
  return http_client(arguments.server, credentials);
}

Gateway::Gateway(const Arguments& arguments)
    : client_(arguments.store.empty() ? connect_to_server(arguments)
                                      : store_client(open_store(arguments.store, StoreUse::kRead))) {}

Call call_for(Op op, const Arguments& arguments) {
  if (!operation_of(op).names_record()) {
    if (op != Op::kWatch && !id_of(arguments.record).empty())
      throw UsageError("name a class, not " + in_quotes(arguments.record));
  } else if (class_of(arguments.record).empty() || id_of(arguments.record).empty()) {
    throw UsageError("name a record as CLASS/ID, not " + in_quotes(arguments.record));
  }
  if (operation_of(op).writes() && !arguments.store.empty()) {
    throw UsageError("--store only reads; a write needs a gateway, which knows who you are");
  }
  return {.op = op,
          .class_name = std::string(class_of(arguments.record)),
          .id = std::string(id_of(arguments.record)),
          .field = arguments.field,
          .request = arguments.request ? std::to_string(*arguments.request) : "",
          .scope = arguments.scope,
          .idempotency_key = arguments.idempotency_key};
}

std::string type_of_field(Gateway& gateway, const std::string& class_name, const std::string& field) {
  try {
    const Json definition = gateway.ask({.op = Op::kGetClass, .class_name = class_name});
    const Json* found = definition.at("fields").find(field);
    return found == nullptr ? "" : std::string(found->text("type"));
  } catch (const Refused&) {
    return "";
  }
}

Json where_of(Gateway& gateway, const Arguments& arguments) {
  Json where = Json::object();
  for (const std::string& condition : arguments.where) {
    const size_t equals = condition.find('=');
    const std::string field = condition.substr(0, equals);
    if (equals == std::string::npos || where.find(field) != nullptr) {
      throw UsageError("give --where once for each field, as FIELD=VALUE, not " + in_quotes(condition));
    }
    const std::string text = condition.substr(equals + 1);
    where.add(field, text == "null"
                         ? Json()
                         : typed_value(text, type_of_field(gateway, std::string(class_of(arguments.record)), field)));
  }
  return where;
}

void add_query(Call& call, const std::string& name, std::optional<int64_t> value) {
  if (value) call.query[name] = std::to_string(*value);
}

void add_query(Call& call, const std::string& name, const std::string& value) {
  if (!value.empty()) call.query[name] = value;
}

}  // namespace kslate::cli
