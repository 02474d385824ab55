// `keystone studio`: Studio on loopback, over a repository's owners. It holds a store only for the length of a request.

#include <fmt/format.h>
#include <httplib.h>

#include "base/crypto.h"
#include "base/text.h"
#include "engine/handlers.h"
#include "net/http.h"
#include "rest/routes.h"
#include "terminal/usage_error.h"

#include "keystone/commands/commands.h"
#include "model/limits.h"
#include "studio/files.h"

namespace kslate::keystone {
namespace {

constexpr const char* kHost = "127.0.0.1";
constexpr size_t kTokenBytes = 24;
constexpr int kLastPort = 65535;
constexpr std::string_view kCommandsPath = "/keystone/";
/// Those that look, and a person's decisions. None runs a program that the caller names.
constexpr std::array<std::string_view, 9> kOffered{"vantage/status", "vantage/change",   "dispatch/list",
                                                   "logs",           "dispatch/approve", "identity/revoke",
                                                   "land",           "rework",           "reject"};

/// The API's reads, each from the store that owns the class.
Json read(const Workspace& workspace, const Input& started, const Call& call) {
  if (call.op == op<api::Whoami>()) {
    Json who = Json::object(
        {{"identity", user_name()}, {"identity_strength", kStrengths(Strength::kSharedSecret)}, {"keystone", true}});
    if (const auto forge = forge_in(started)) who.add("forge", to_json(*forge));
    return who;
  }
  if (call.op == op<api::ListClasses>()) {
    Json::Array names;
    for (const Owner& owner : owners()) {
      for (const OwnedClass& owned : owner.classes) names.emplace_back(owned.name);
    }
    return Json::object({{"classes", std::move(names)}});
  }
  if (call.op->writes() || call.op->streams() || call.class_name.empty() ||
      call.members.find("wait_seconds") != nullptr) {
    throw Refusal(Code::kScopeDenied,
                  "keystone studio only reads records, without waiting; each owner's commands write them");
  }
  return Session(workspace, "vantage", {}, {owner_of_class(call.class_name).name}).ask(call);
}

/// `body` has the command's arguments by name. Where a change lands is for `started`, the command line of Studio
/// itself.
Json run_command(const Commands& commands, const Input& started, std::string_view name, const std::string& body) {
  if (std::ranges::count(kOffered, name) == 0) throw Refusal(Code::kNotFound, "Studio has no such command");
  const Command& command = *std::ranges::find(commands, name, [](const Command& each) {
    return fmt::format("{}{}{}", each.group, each.group.empty() ? "" : "/", each.name);
  });
  const Json given = parse_json(body);
  Input::Given arguments{{std::string(terminal::kJson.name), {"true"}}};
  for (const Argument& argument : command.arguments) {
    const bool is_text = argument.name == kText.name && given.find(kText.name) != nullptr;
    // The command would take a dash for its standard input.
    if (is_text && given.text(kText.name) == "-") throw malformed("give the reason in words");
    if (argument.kind == Argument::kRequired || argument.name == kBasis.name || is_text)
      arguments[std::string(argument.name)] = {given.at(argument.name).as_string()};
  }
  for (const Argument& argument : forge_arguments()) arguments[std::string(argument.name)] = started.all(argument.name);
  return carry_out(command, Input(std::move(arguments))).data;
}

struct Answer {
  int status = 200;
  Json body;
};

Answer answer_of(const Refusal& refusal) { return {kind_of(refusal.code).http_status, refusal.body()}; }

Answer answer(const Workspace& workspace, const Commands& commands, const Input& started,
              const httplib::Request& request) try {
  if (request.method == "POST" && request.path.starts_with(kCommandsPath))
    return {.body = run_command(commands, started, request.path.substr(kCommandsPath.size()), request.body)};
  const rest::Routed routed = rest::route(operations(), request.method, request.target);
  if (!routed.allowed_instead.empty()) throw malformed("this route takes " + routed.allowed_instead);
  return {.body = read(workspace, started, routed.call)};
} catch (const Refusal& refusal) {
  return answer_of(refusal);
} catch (const std::exception& error) {
  return {400, Json::object({{"error", "FAILED"}, {"message", as_utf8(error.what())}})};
}

Outcome serve(const Commands& commands, const Input& input) {
  const Workspace workspace = Workspace::open();
  const int64_t wanted = input.count("--port").value_or(0);
  if (wanted > kLastPort) throw terminal::UsageError(fmt::format("--port must be from 0 to {}", kLastPort));
  // Checked now, so that a mistake shows before anybody lands.
  forge_in(input);
  const std::string token = random_hex(kTokenBytes);
  const auto handle = [&](const httplib::Request& request, httplib::Response& response) {
    for (const auto& [name, value] : studio::kHeaders) response.set_header(name, value);
    if (studio::leads_to_studio(request.path)) return response.set_redirect(std::string(studio::kPath));
    if (const auto page = studio::page_at(request.path))
      return response.set_content(std::string(page->bytes), std::string(page->media_type));
    // Hashes, so that the comparison's timing says nothing about the token.
    const bool is_known = sha256_hex(net::bearer_token(request.get_header_value("Authorization"))) == sha256_hex(token);
    const Answer reply = is_known
                             ? answer(workspace, commands, input, request)
                             : answer_of({Code::kUnauthenticated, "open the address that `keystone studio` printed"});
    response.status = reply.status;
    response.set_content(compact(reply.body), "application/json");
  };
  httplib::Server server;
  server.Get(".*", handle).Post(".*", handle).Put(".*", handle).set_payload_max_length(limits::kBodyBytes);
  // Its default would let a second server share the port, and an idle connection holds one of few threads.
  server.set_keep_alive_max_count(1).set_socket_options([](socket_t listener) {
    const int yes = 1;
    setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes);
  });
  int port = wanted == 0 ? server.bind_to_any_port(kHost) : static_cast<int>(wanted);
  if (wanted != 0 && !server.bind_to_port(kHost, port)) port = -1;
  if (port < 0) throw std::runtime_error(fmt::format("cannot listen on {}:{}", kHost, wanted));
  terminal::print_line(fmt::format("http://{}:{}{}#/?token={}", kHost, port, studio::kPath, token));
  terminal::flush_output();
  server.listen_after_bind();
  throw std::runtime_error("the server stopped listening");
}

}  // namespace

void add_studio(Commands& commands) {
  std::vector<Argument> arguments = forge_arguments();
  arguments.insert(arguments.begin(), {"--port", "Any free one by default", Argument::kOptional});
  commands.push_back({"", "studio", "Serve Studio on loopback, and print its address", arguments,
                      [offered = commands](const Input& input) { return serve(offered, input); }});
}

}  // namespace kslate::keystone
