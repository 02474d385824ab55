#include <absl/strings/ascii.h>
#include <fmt/format.h>

#include "base/environment.h"
#include "keystone/forge.h"
#include "keystone/record.h"
#include "keystone/web_api.h"

namespace kslate::keystone {
namespace {

constexpr std::chrono::seconds kLimit{60};

/// Merges a pull request, which GitHub does only while its head is the commit that it is told.
class GitHubForge final : public Forge {
 public:
  GitHubForge(Json action, Json settings) : action_(std::move(action)), settings_(std::move(settings)) {}

  Json prepare() override {
    if (settings_.find("pull") == nullptr) settings_.add("pull", find_or_open_pull());
    const Json pull = read_pull();
    if (const std::string fault = mismatch(pull); !fault.empty()) throw std::runtime_error(fault);
    if (is_merged(pull)) return settings_;
    if (pull.text("state") != "open") throw std::runtime_error(name() + " is closed");
    if (member(pull, "draft") == Json(true)) throw std::runtime_error(name() + " is a draft");
    if (member(pull, "mergeable") == Json(false)) throw std::runtime_error(name() + " has conflicts");
    return settings_;
  }

  std::string find_merge() override {
    const Json pull = read_pull();
    return is_merged(pull) && mismatch(pull).empty() ? std::string(pull.text("merge_commit_sha")) : "";
  }

  ForgeAnswer merge() override {
    if (const auto settled = settlement()) return *settled;
    const ApiAnswer answer =
        send("PUT", pull_path() + "/merge",
             Json::object({{"sha", action_.at("commit")}, {"merge_method", settings_.at("method")}}));
    if (answer.status == 200 && member(answer.body, "merged") == Json(true) && !answer.body.text("sha").empty()) {
      return {ForgeAnswer::kMerged, "GitHub merged " + name(), std::string(answer.body.text("sha"))};
    }
    return settlement().value_or(ForgeAnswer{ForgeAnswer::kUnsettled, answer.complaint("GitHub")});
  }

 private:
  static bool is_merged(const Json& pull) { return member(pull, "merged") == Json(true); }
  std::string name() const { return fmt::format("pull request {}", settings_.at("pull").as_int64()); }
  std::string pull_path() const { return fmt::format("/pulls/{}", settings_.at("pull").as_int64()); }

  ApiAnswer send(std::string method, const std::string& path, const Json& body = {}) const try {
    const std::string token(absl::StripAsciiWhitespace(environment("GITHUB_TOKEN")));
    return call_api({.method = std::move(method),
                     .url = fmt::format("{}/repos/{}{}", settings_.text("api"), settings_.text("repository"), path),
                     .headers = {{"Accept", "application/vnd.github+json"}, {"X-GitHub-Api-Version", "2022-11-28"}},
                     .timeout = kLimit},
                    token, body);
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
        (may_be_token ? fmt::format("; check GITHUB_TOKEN's access to {}", settings_.text("repository")) : ""));
  }

  Json read_pull() const { return require(200, send("GET", pull_path())); }

  Json find_or_open_pull() const {
    const std::string_view repository = settings_.text("repository");
    const std::string head = fmt::format("{}:{}", repository.substr(0, repository.find('/')), action_.text("branch"));
    const Json pulls = require(200, send("GET", fmt::format("/pulls?state=all&head={}&base={}", net::url_escaped(head),
                                                            net::url_escaped(action_.text("target")))));
    for (const Json& pull : pulls.as_array()) {
      if (!member(pull, "merged_at").is_null() && mismatch(pull).empty()) return pull.at("number");
    }
    for (const Json& pull : pulls.as_array()) {
      if (pull.text("state") == "open") return pull.at("number");
    }
    const Json wanted = Json::object({{"title", action_.at("directive")},
                                      {"head", action_.at("branch")},
                                      {"base", action_.at("target")},
                                      {"body", fmt::format("Directive-Digest: {}", action_.text("directive_digest"))}});
    return require(201, send("POST", "/pulls", wanted)).at("number");
  }

  /// How the pull request differs from the permitted merge; empty if it does not.
  std::string mismatch(const Json& pull) const {
    if (pull.at("head").text("sha") != action_.text("commit")) {
      return fmt::format("{} is at {}, not at the reviewed commit", name(), short_commit(pull.at("head").text("sha")));
    }
    if (pull.at("base").text("ref") == action_.text("target")) return "";
    return fmt::format("{} is into {}, not {}", name(), pull.at("base").text("ref"), action_.text("target"));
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

  Json action_;
  Json settings_;
};

}  // namespace

std::unique_ptr<Forge> github_forge(const Json& action, const Json& settings) {
  return std::make_unique<GitHubForge>(action, settings);
}

}  // namespace kslate::keystone
