// `kslate mcp`: the task tools, which the project's guard serves, or the general tools, which a gateway serves.

#include <fmt/format.h>

#include "agents/hooks/guard_socket.h"
#include "agents/hooks/hosts.h"
#include "agents/tasks/toolset.h"
#include "base/crypto.h"
#include "base/text.h"
#include "cli/calls.h"
#include "cli/stdio_server.h"
#include "client/agent_session.h"
#include "gateway/mcp/exchange.h"
#include "model/record_class.h"

namespace kslate::cli {
namespace {

namespace fs = std::filesystem;

/// Longer than a task tool waits, and shorter than a host does.
constexpr std::chrono::seconds kGuardPatience{57};
constexpr size_t kSessionBytes = 16;

class GeneralJob final : public McpJob {
 public:
  GeneralJob(AgentSession& session, std::string_view line)
      : session_(session),
        exchange_(line, std::nullopt,
                  [&session](const Call& call) {
                    const std::string mode(session.field_of(call).text("mode"));
                    return mode.empty() || mode == kModes(Mode::kVersioned);
                  }),
        call_(exchange_.next_call()) {}

  const mcp::RpcExchange& exchange() const override { return exchange_; }
  bool may_wait() const override { return call_ && call_->members.find("wait_seconds") != nullptr; }
  void refuse(const Refusal& refusal) override { answer(reply_of(refusal)); }

  void finish(const std::function<bool()>& is_wanted) override {
    while (call_) {
      call_->is_wanted = is_wanted;
      answer(session_.send(std::move(*call_)));
    }
  }

 private:
  void answer(Reply reply) {
    exchange_.answer(std::move(reply));
    call_ = exchange_.next_call();
  }

  AgentSession& session_;
  mcp::Exchange exchange_;
  std::optional<Call> call_;
};

class TaskJob final : public McpJob {
 public:
  TaskJob(const agents::Speaker& speaker, std::string_view line)
      : speaker_(speaker), exchange_(line, std::nullopt, tools()), call_(exchange_.next_tool_call()) {}

  const mcp::RpcExchange& exchange() const override { return exchange_; }
  bool may_wait() const override { return call_ && call_->arguments.find("wait_seconds") != nullptr; }
  void refuse(const Refusal& refusal) override { answer({"Refused: " + refusal.message, true}); }

  void finish(const std::function<bool()>& is_wanted) override {
    while (call_) answer(ask({call_->name, call_->arguments, speaker_}, is_wanted));
  }

 private:
  static const mcp::Toolset& tools() {
    static const mcp::Toolset all{agents::task_tool_names(), agents::describe_task_tools, agents::kTaskInstructions};
    return all;
  }

  /// The project is looked for at each call, since it may be set up while the host runs.
  agents::ToolAnswer ask(const agents::ToolRequest& request, const std::function<bool()>& is_wanted) const try {
    return from_json<agents::ToolAnswer>(agents::ask_guard(
        agents::Project::open(speaker_.folder), Json::object({{"tool", to_json(request)}}), kGuardPatience, is_wanted));
  } catch (const std::exception& error) {
    return {fmt::format("kslate is not working: {}. Tell your user.", printable(error.what())), true};
  }

  void answer(const agents::ToolAnswer& given) {
    const Json text = Json::object({{"type", "text"}, {"text", given.text}});
    exchange_.succeed(Json::object({{"content", Json::Array(1, text)}, {"isError", given.is_error}}));
    call_ = exchange_.next_tool_call();
  }

  const agents::Speaker& speaker_;
  mcp::RpcExchange exchange_;
  std::optional<mcp::ToolCall> call_;
};

void serve_general_tools(const server::Signals& signals, const AgentSession::Connect& connect) {
  // Connects now, so that a bad set-up fails the host's start, where its user will see it.
  connect();
  AgentSession session(connect);
  serve_stdio(signals, [&](std::string_view line) { return std::make_unique<GeneralJob>(session, line); });
}

void serve_folder(const server::Signals& signals, const fs::path& folder) {
  const agents::LocalGateway local(folder);
  const std::string given = credentials_from_environment().token;
  const std::string token = given.empty() ? agents::first_token_in(folder) : given;
  const auto connect = [&] { return http_client(local.url(), {token}); };
  if (!given.empty() && connect()->send({.op = op<api::Whoami>()}, {}).refused_with(Code::kUnauthenticated)) {
    throw std::runtime_error(
        fmt::format("KSLATE_APIKEY holds a token that is not in {}; unset it to use the folder's own",
                    (folder / agents::kKeysFile).string()));
  }
  serve_general_tools(signals, connect);
}

void serve_mcp(const Input& input) {
  const server::Signals signals;
  const fs::path folder = input.text("DIR", ".");
  if (input.has("--local")) return serve_folder(signals, folder);
  if (!input.has("--host") && !input.has("--all-tools") && (names_gateway(input) || !agents::Project::find(folder))) {
    if (input.has("DIR")) throw UsageError("DIR requires --local, or a repository where `kslate setup` has been run");
    return serve_general_tools(signals, [&] { return connect_to_server(input); });
  }
  const agents::Speaker speaker{input.text("--host", agents::kUnknownHost), random_hex(kSessionBytes), "",
                                fs::absolute(folder)};
  if (!input.has("--all-tools"))
    return serve_stdio(signals, [&](std::string_view line) { return std::make_unique<TaskJob>(speaker, line); });
  agents::ProjectGateway gateway(agents::Project::open(folder));
  gateway.locate();
  serve_general_tools(signals, [&] { return agents::client_of(gateway.locate(), agents::name_for(speaker)); });
}

}  // namespace

void add_mcp_command(Commands& commands) {
  const std::vector<std::string> other_gateways{"--server", "--local"};
  const Arguments own{
      {.name = "--host",
       .help = "The coding agent that starts it, in a repository that is set up",
       .kind = Argument::kOptional,
       .choices = agents::host_names(),
       .excludes = other_gateways},
      {.name = "--all-tools",
       .help = "In such a repository, offer the general tools in place of the task tools",
       .kind = Argument::kFlag,
       .excludes = other_gateways},
      excluding("--server", {"--local", "Use the folder's own gateway, and start it if need be", Argument::kFlag}),
      {"DIR", "The repository or, with --local, the folder that `kslate init` wrote", Argument::kOptional}};
  commands.push_back(
      {"Operate", "mcp", "Serve MCP on standard input and output, for one agent", own + server_arguments(), serve_mcp});
}

}  // namespace kslate::cli
