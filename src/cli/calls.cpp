#include "cli/calls.h"

#include "base/environment.h"
#include "base/text.h"
#include "client/embedded/embedded_client.h"
#include "server/stores.h"
#include "terminal/input.h"

namespace kslate::cli {

namespace {

void add_flags(Call& call, const Input& input) {
  for (const Parameter& parameter : call.op->parameters) {
    std::string flag = "--" + std::string(parameter.name);
    std::ranges::replace(flag, '_', '-');
    if (!input.has(flag)) continue;
    if (parameter.type == "boolean") call.members.set(parameter.name, true);
    if (parameter.type == "integer") call.members.set(parameter.name, *input.count(flag));
    if (parameter.type == "string") call.members.set(parameter.name, input.text(flag));
  }
}

}  // namespace

Arguments server_arguments() {
  return {file_argument("--token-file", "Holds your token (default: KSLATE_TOKEN_FILE)"),
          file_argument("--ca", "The authority of the gateway's certificate (default: KSLATE_CA)"),
          file_argument("--cert", "Your client certificate (default: KSLATE_CERT)"),
          file_argument("--key", "Its key (default: KSLATE_KEY, or the certificate's file)"),
          {"--server", "The gateway (default: KSLATE_SERVER, or http://127.0.0.1:8080)", Argument::kOptional, "URL"}};
}

Arguments client_arguments() {
  static const Arguments shared =
      server_arguments() +
      Arguments{{"--store", "Read this store, with no gateway", Argument::kOptional, "STORE"}, kJson};
  return shared;
}

Arguments record_arguments(std::string_view help) { return Arguments{{"RECORD", help}} + client_arguments(); }

std::string server_of(const Input& input) {
  const std::string named = environment("KSLATE_SERVER");
  return input.text("--server", named.empty() ? "http://127.0.0.1:8080" : named);
}

ClientCredentials credentials_of(const Input& input) {
  const ClientCredentials usual = credentials_from_environment();
  return {usual.token, input.text("--token-file", usual.token_file), input.text("--ca", usual.ca_file),
          input.text("--cert", usual.certificate_file), input.text("--key", usual.key_file)};
}

std::unique_ptr<Client> connect_to_server(const Input& input) {
  const ClientCredentials credentials = credentials_of(input);
  if (credentials.certificate_file.empty() && !credentials.key_file.empty()) throw UsageError("--key needs --cert");
  return http_client(server_of(input), credentials);
}

std::unique_ptr<Client> connect(const Input& input) {
  return input.text("--store").empty() ? connect_to_server(input) : read_store(input.text("--store"));
}

std::unique_ptr<Client> read_store(const std::string& location) {
  return embedded_client(server::open_store(location, server::StoreUse::kRead));
}

Call call_for(Op operation, const Input& input, std::string_view subject) {
  const std::string record = input.text(subject);
  if (!operation->names_record()) {
    if (operation != op<api::Watch>() && !id_of(record).empty())
      throw UsageError("name a class, not " + in_quotes(record));
  } else if (class_of(record).empty() || id_of(record).empty()) {
    throw UsageError("name a record as CLASS/ID, not " + in_quotes(record));
  }
  if (operation->writes() && !input.text("--store").empty())
    throw UsageError("--store only reads; a write needs a gateway, which knows who you are");
  Call call = call_on(operation, record, input.text(kField.name));
  call.value_request = input.text("SEQ");
  call.label = input.text(kScope.name);
  call.idempotency_key = input.text("--idempotency-key");
  add_flags(call, input);
  return call;
}

std::string type_of_field(Client& client, const std::string& class_name, const std::string& field) {
  const Reply reply = client.send({.op = op<api::GetClass>(), .class_name = class_name}, {});
  const Json* found = reply.refusal ? nullptr : reply.answer.at("fields").find(field);
  return found == nullptr ? "" : std::string(found->text("type"));
}

Json where_of(Client& client, const std::string& class_name, const Input& input) {
  Json where = Json::object();
  for (const std::string& condition : input.all(kWhere.name)) {
    const size_t equals = condition.find('=');
    const std::string field = condition.substr(0, equals);
    if (equals == std::string::npos || where.find(field) != nullptr)
      throw UsageError("give --where once for each field, as FIELD=VALUE, not " + in_quotes(condition));
    const std::string text = condition.substr(equals + 1);
    where.add(field, text == "null" ? Json() : typed_value(text, type_of_field(client, class_name, field)));
  }
  return where;
}

}  // namespace kslate::cli
