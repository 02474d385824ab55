#pragma once

#include "api/call.h"
#include "engine/engine.h"
#include "sites.h"

namespace kslate::scenarios {

/// An answer as a scenario sees it.
struct Answer {
  /// OK, NONE or an error code.
  std::string outcome;
  Json body;
};

/// An engine on an empty store, with the classes that a scenario has given it.
class Stage {
 public:
  explicit Stage(const std::string& store_kind);

  /// `body` is a write's text.
  Answer send(const Principal& who, const Call& call, std::string_view body = {});
  /// Follows `next`. The body is the list of pages, or the first refusal.
  Answer send_for_all_pages(const Principal& who, Call call);

  void install_file(const std::filesystem::path& file);
  Json spec(const std::string& class_name) const { return specs_.at(class_name); }
  void install(const std::string& class_name, Json spec);
  void drop(const std::string& class_name);

  void pass(Duration time) { site_->pass(time); }
  void upkeep();
  void restart();

 private:
  void install_specs();

  const bool clock_stands_still_;
  std::unique_ptr<Site> site_;
  std::optional<Engine> engine_;
  std::map<std::string, Json> specs_;
};

}  // namespace kslate::scenarios
