#include "cli/calls.h"

#include <fmt/core.h>

#include "agents/project/person.h"
#include "base/environment.h"
#include "base/text.h"
#include "client/embedded/embedded_client.h"
#include "rules/comparison.h"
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
  if (const auto back = parse_duration(call.members.text("since")))
    call.members.set("since", format_time(system_now() - *back));
}

void check_may_write(Op operation, const Input& input) {
  if (operation->writes() && !input.text("--store").empty())
    throw UsageError("--store only reads; a write needs a gateway, which knows who you are");
}

/// Null if the class cannot be read, or has no such field.
Json definition_of(Client& client, const std::string& class_name, const std::string& field) {
  const Reply reply = client.send({.op = op<api::GetClass>(), .class_name = class_name}, {});
  const Json* found = reply.refusal ? nullptr : reply.answer.at("fields").find(field);
  return found == nullptr ? Json() : *found;
}

/// The filter that one `--where` stands for.
Json filter_in(Client& client, const std::string& class_name, const std::string& condition) {
  if (condition.starts_with('{')) return json_argument(kWhere.name, condition);
  static const Named<std::string> signs{{"!=", "ne"}, {"<=", "lte"}, {">=", "gte"}, {"^=", "prefix"},
                                        {"==", "eq"}, {"<", "lt"},   {">", "gt"},   {"=", "eq"}};
  const std::string field = condition.substr(0, condition.find_first_of("=<>!^"));
  for (const auto& [sign, test] : signs) {
    if (!condition.starts_with(field + sign)) continue;
    const std::string text = condition.substr(field.size() + sign.size());
    const Json definition = definition_of(client, class_name, field);
    const bool is_text = test == "prefix" || definition.is_null() || definition.text("mode") == "authority";
    const std::string type(is_text ? "string" : definition.text("type"));
    return Json::object({{field, Json::object({{test, text == "null" ? Json() : typed_value(text, type)}})}});
  }
  throw UsageError("write --where as FIELD=VALUE or FIELD>VALUE, in quotes, not " + in_quotes(condition));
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

bool names_gateway(const Input& input) {
  const ClientCredentials given = credentials_of(input);
  return input.has("--server") ||
         !(environment("KSLATE_SERVER") + given.token + given.token_file + given.certificate_file + given.key_file)
              .empty();
}

std::unique_ptr<Client> connect_to_project(const Input& input) {
  for (const char* flag : {"--server", "--store"}) {
    if (input.has(flag))
      throw UsageError(fmt::format(
          "this command uses the repository's gateway, so it takes no {}; see `kslate setup --help`", flag));
  }
  return agents::connect_as_person(agents::Project::open());
}

std::unique_ptr<Client> connect_to_server(const Input& input) {
  if (const auto project = names_gateway(input) ? std::nullopt : agents::Project::find("."))
    return agents::connect_as_person(*project);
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
  check_may_write(operation, input);
  Call call = call_on(operation, record, input.text(kField.name));
  call.value_request = input.text("SEQ");
  call.label = input.text(kScope.name);
  call.idempotency_key = input.text("--idempotency-key");
  add_flags(call, input);
  return call;
}

Call call_with_flags(Op operation, const Input& input) {
  check_may_write(operation, input);
  Call call{.op = operation, .label = input.text(kScope.name), .idempotency_key = input.text("--idempotency-key")};
  add_flags(call, input);
  return call;
}

std::string type_of_field(Client& client, const std::string& class_name, const std::string& field) {
  return std::string(definition_of(client, class_name, field).text("type"));
}

Json where_of(Client& client, const std::string& class_name, const Input& input) {
  Json where = Json::object();
  for (const std::string& condition : input.all(kWhere.name)) {
    const Json filter = filter_in(client, class_name, condition);
    for (const auto& [field, wanted] : filter.as_object()) {
      Json tests = where.find(field) != nullptr ? where.at(field) : Json::object();
      for (const auto& [test, operand] : tests_of(field, wanted)) {
        if (tests.find(test) != nullptr) {
          throw UsageError(
              fmt::format(R"(give --where once for each field and test; for a choice, write {{"{}": {{"in": [...]}}}})",
                          printable(field)));
        }
        tests.add(test, operand);
      }
      where.set(field, std::move(tests));
    }
  }
  return where;
}

}  // namespace kslate::cli
