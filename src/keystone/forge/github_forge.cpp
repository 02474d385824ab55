#include <absl/strings/ascii.h>
#include <fmt/format.h>

#include <thread>

#include "base/environment.h"
#include "keystone/forge/forge.h"
#include "keystone/web_api.h"

namespace kslate::keystone {
namespace {

constexpr std::chrono::seconds kLimit{60};
/// The pauses before GitHub is asked again whether it can merge double from the first, up to this.
constexpr std::chrono::milliseconds kFirstPause{100};
constexpr std::chrono::milliseconds kLastPause{7000};

/// Merges a pull request, which GitHub does only while its head is the commit that it is told.
class GitHubForge final : public Forge {
 public:
  GitHubForge(Action action, ForgeSettings settings) : action_(std::move(action)), settings_(std::move(settings)) {}

  ForgeSettings prepare() override {
    choose_method();
    if (!settings_.pull) settings_.pull = find_pull();
    if (!settings_.pull) settings_.pull = open_pull();
    for (auto pause = kFirstPause; !is_mergeable(read_pull()); pause *= 2) {
      if (pause > kLastPause)
        throw std::runtime_error(fmt::format("GitHub cannot yet say whether {} can be merged; try again", name()));
      std::this_thread::sleep_for(pause);
    }
    return settings_;
  }

  std::string find_merge() override {
    if (!settings_.pull) settings_.pull = find_pull();
    const Json pull = settings_.pull ? read_pull() : Json();
    return is_merged(pull) && mismatch(pull).empty() ? std::string(pull.text("merge_commit_sha")) : "";
  }

  ForgeAnswer merge(const std::string& /*base*/, const std::string& /*tree*/, const std::string& trailers) override {
    if (const auto settled = settlement()) return *settled;
    Json wanted = Json::object({{"sha", action_.commit}, {"merge_method", settings_.method}});
    if (settings_.method != "rebase")
      wanted.add("commit_message", fmt::format("Directive: {}\n{}", action_.directive, trailers));
    const ApiAnswer answer = send("PUT", pull_path() + "/merge", wanted);
    if (answer.status == 200 && is_merged(answer.body) && !answer.body.text("sha").empty())
      return {ForgeAnswer::kMerged, "GitHub merged " + name(), std::string(answer.body.text("sha"))};
    return settlement().value_or(ForgeAnswer{ForgeAnswer::kUnsettled, answer.complaint("GitHub")});
  }

 private:
  static bool is_merged(const Json& pull) { return member(pull, "merged") == Json(true); }
  std::string name() const { return fmt::format("pull request {}", settings_.pull.value_or(0)); }
  std::string pull_path() const { return fmt::format("/pulls/{}", settings_.pull.value_or(0)); }

  ApiAnswer send(const std::string& method, const std::string& path, const Json& body = {}) const try {
    const std::string token(absl::StripAsciiWhitespace(environment("GITHUB_TOKEN")));
    net::Request request{.method = method,
                         .url = fmt::format("{}/repos/{}{}", settings_.api, settings_.repository, path),
                         .headers = {{"Accept", "application/vnd.github+json"}, {"X-GitHub-Api-Version", "2022-11-28"}},
                         .timeout = kLimit};
    ApiAnswer answer = call_api(request, token, body);
    // A renamed repository has moved within the API. The token goes nowhere else.
    if (!answer.location.starts_with(settings_.api + '/')) return answer;
    request.url = answer.location;
    return call_api(request, token, body);
  } catch (const net::NoAnswer& error) {
    throw std::runtime_error(fmt::format("GitHub did not answer: {}", error.what()));
  }

  Json require(int status, const ApiAnswer& answer) const {
    if (answer.status == status && answer.body.is_null())
      throw std::runtime_error("GitHub's answer is not JSON; check --github-api");
    if (answer.status == status) return answer.body;
    const bool may_be_token = answer.status == 401 || answer.status == 404;
    throw std::runtime_error(
        answer.complaint("GitHub") +
        (may_be_token ? fmt::format("; check GITHUB_TOKEN's access to {}", settings_.repository) : ""));
  }

  /// Null if this server or this token does not have it. A token with no access at all fails at the pull request.
  Json read_if_there(const std::string& path) const {
    const ApiAnswer answer = send("GET", path);
    return answer.status == 404 || (answer.status == 403 && !path.empty()) ? Json() : require(200, answer);
  }

  void choose_method() {
    const Json repository = read_if_there("");
    if (!repository.text("full_name").empty()) settings_.repository = repository.text("full_name");
    std::vector<std::string> allowed;
    for (const auto& [method, flag] : {std::pair("merge", "allow_merge_commit"),
                                       {"squash", "allow_squash_merge"},
                                       {"rebase", "allow_rebase_merge"}}) {
      if (member(repository, flag) != Json(false)) allowed.emplace_back(method);
    }
    const Json rules = read_if_there("/rules/branches/" + net::url_escaped(action_.target) + "?per_page=100");
    for (const Json& rule : rules.is_array() ? rules.as_array() : Json::Array()) {
      if (rule.text("type") == "merge_queue" && !settings_.bypasses_rules)
        throw std::runtime_error(fmt::format(
            "{} takes changes only through GitHub's merge queue, which Keystone does not use", action_.target));
      const Json& methods = member(member(rule, "parameters"), "allowed_merge_methods");
      std::erase_if(allowed, [&](const std::string& method) {
        return (method == "merge" && rule.text("type") == "required_linear_history") ||
               (methods.is_array() && std::ranges::count(methods.as_array(), Json(method)) == 0);
      });
    }
    if (settings_.method.empty() && !allowed.empty()) settings_.method = allowed.front();
    if (std::ranges::count(allowed, settings_.method) == 0)
      throw std::runtime_error(
          fmt::format("{} allows only these merge methods: {}", settings_.repository, fmt::join(allowed, ", ")));
  }

  Json read_pull() const { return require(200, send("GET", pull_path())); }

  /// False while GitHub is working it out. Throws if it is not.
  bool is_mergeable(const Json& pull) const {
    if (const std::string fault = mismatch(pull); !fault.empty()) throw std::runtime_error(fault);
    if (is_merged(pull)) return true;
    if (pull.text("state") != "open") throw std::runtime_error(name() + " is closed");
    if (member(pull, "draft") == Json(true)) throw std::runtime_error(name() + " is a draft");
    if (member(pull, "mergeable") == Json(false)) throw std::runtime_error(name() + " has conflicts");
    // GitHub says this whoever asks.
    const std::string_view state = pull.text("mergeable_state");
    if ((state == "blocked" || state == "behind") && !settings_.bypasses_rules) {
      throw std::runtime_error(
          fmt::format("{} is {}: the rules of {} are not yet met. If the token may bypass them, add --bypass-rules",
                      name(), state, action_.target));
    }
    return !member(pull, "mergeable").is_null();
  }

  /// The one that merged the commit, or else the branch's open one.
  std::optional<int64_t> find_pull() const {
    const std::string head =
        fmt::format("{}:{}", settings_.repository.substr(0, settings_.repository.find('/')), action_.branch);
    const Json pulls = require(200, send("GET", fmt::format("/pulls?state=all&head={}&base={}", net::url_escaped(head),
                                                            net::url_escaped(action_.target))));
    for (const Json& pull : pulls.as_array()) {
      if (!member(pull, "merged_at").is_null() && mismatch(pull).empty()) return pull.at("number").as_int64();
    }
    for (const Json& pull : pulls.as_array()) {
      if (pull.text("state") == "open") return pull.at("number").as_int64();
    }
    return std::nullopt;
  }

  int64_t open_pull() const {
    const Json wanted = Json::object({{"title", action_.directive},
                                      {"head", action_.branch},
                                      {"base", action_.target},
                                      {"body", "Directive-Digest: " + action_.directive_digest}});
    return require(201, send("POST", "/pulls", wanted)).at("number").as_int64();
  }

  /// How the pull request differs from the permitted merge; empty if it does not.
  std::string mismatch(const Json& pull) const {
    if (pull.at("head").text("sha") != action_.commit)
      return fmt::format("{} is at {}, not at the reviewed commit", name(), short_commit(pull.at("head").text("sha")));
    if (pull.at("base").text("ref") == action_.target) return "";
    return fmt::format("{} is into {}, not {}", name(), pull.at("base").text("ref"), action_.target);
  }

  /// Nothing while the merge may yet happen.
  std::optional<ForgeAnswer> settlement() const {
    const Json pull = read_pull();
    if (std::string fault = mismatch(pull); !fault.empty())
      return ForgeAnswer{ForgeAnswer::kImpossible, std::move(fault)};
    if (is_merged(pull))
      return ForgeAnswer{ForgeAnswer::kMerged, name() + " is merged", std::string(pull.text("merge_commit_sha"))};
    return pull.text("state") == "open" ? std::nullopt
                                        : std::optional(ForgeAnswer{ForgeAnswer::kImpossible, name() + " is closed"});
  }

  Action action_;
  ForgeSettings settings_;
};

}  // namespace

std::unique_ptr<Forge> github_forge(const Action& action, const ForgeSettings& settings) {
  return std::make_unique<GitHubForge>(action, settings);
}

}  // namespace kslate::keystone
