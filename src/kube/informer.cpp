#include "kube/informer.h"

#include <fmt/format.h>

#include <algorithm>

#include "log/log.h"

namespace kslate::kube {
namespace {

constexpr int kPageItems = 100;
constexpr std::chrono::seconds kListLimit{60};
constexpr std::chrono::seconds kWatchLength{300};
constexpr size_t kEventBytes = 16 << 20;
constexpr Duration kLeastBackoff = std::chrono::milliseconds(500);
constexpr Duration kMostBackoff = std::chrono::seconds(10);

/// Allows nesting as deep as the API server does, so that one odd resource does not hide the others.
Json parse_resource(std::string_view text) { return parse_json(text, 10'010); }

}  // namespace

Informer::Informer(Cluster cluster, std::string collection_path)
    : cluster_(std::move(cluster)), path_(std::move(collection_path)), repeater_([this] { return step(); }) {}

Duration Informer::step() {
  try {
    if (resource_version_.empty()) list();
    watch();
    backoff_ = kLeastBackoff;
  } catch (const std::exception& error) {
    if (!stopping_) log(Level::kWarning, "controller_failed", {{"error", error.what()}});
    // A server that was restored from a backup may never reach the version that we hold.
    resource_version_.clear();
    backoff_ = std::clamp(backoff_ * 2, kLeastBackoff, kMostBackoff);
  }
  return backoff_;
}

net::Request Informer::request(const std::string& query) {
  net::Request request = cluster_.request("GET", path_ + "?" + query);
  request.wanted = [this] { return !stopping_; };
  return request;
}

void Informer::list() {
  auto items = std::make_shared<ByName>();
  std::string next;
  do {
    net::Request page_request = request(fmt::format("limit={}&continue={}", kPageItems, net::url_escaped(next)));
    page_request.timeout = kListLimit;
    const net::Response response = session_.send(page_request);
    if (response.status != 200) throw std::runtime_error(complaint_of(response));
    const Json page = parse_resource(response.body);
    for (const Json& item : page.at("items").as_array()) {
      items->emplace(item.at("metadata").text("name"), std::make_shared<Json>(item));
    }
    next = page.at("metadata").text("continue");
    resource_version_ = page.at("metadata").at("resourceVersion").as_string();
  } while (!next.empty());
  snapshot_.set(items);
  log(Level::kInfo, "controller_listed", {{"count", items->size()}});
}

void Informer::watch() {
  net::Request stream = request(fmt::format("watch=1&allowWatchBookmarks=true&timeoutSeconds={}&resourceVersion={}",
                                            kWatchLength.count(), net::url_escaped(resource_version_)));
  stream.timeout = kWatchLength + kListLimit;
  std::string line;
  stream.sink = [&](std::string_view piece) {
    for (size_t end = 0; (end = piece.find('\n')) != std::string_view::npos; piece.remove_prefix(end + 1)) {
      take_event(parse_resource(line.append(piece.substr(0, end))));
      line.clear();
    }
    if (line.append(piece).size() > kEventBytes) throw std::runtime_error("the watch sent an event that is too long");
  };
  const net::Response response = session_.send(stream);
  if (response.status != 200) throw std::runtime_error(complaint_of(response));
}

void Informer::take_event(const Json& event) {
  const std::string_view type = event.text("type");
  const Json& object = event.at("object");
  if (type == "ERROR") {
    throw std::runtime_error(complaint_of({static_cast<int>(object.at("code").as_int64()), compact(object)}));
  }
  backoff_ = {};
  resource_version_ = object.at("metadata").at("resourceVersion").as_string();
  if (type == "BOOKMARK") return;
  auto items = std::make_shared<ByName>(*snapshot());
  const std::string& name = object.at("metadata").at("name").as_string();
  if (type == "DELETED") {
    items->erase(name);
  } else {
    (*items)[name] = std::make_shared<Json>(object);
  }
  snapshot_.set(std::move(items));
}

}  // namespace kslate::kube
