#pragma once

#include <list>

#include "cli/arguments.h"
#include "cli/reloader.h"
#include "identity/authenticator.h"

namespace kslate::cli {

/// The identity providers and TLS that a command line asks for, kept in step with their files.
class Doorkeeper {
 public:
  /// Throws UsageError if the flags do not fit together.
  explicit Doorkeeper(const Arguments& arguments);

  const Authenticator& authenticator() const { return *authenticator_; }
  /// The arguments' own, with the TLS and the issuers.
  const http::Options& listener_options() const { return options_; }
  /// True if a file was loaded anew.
  bool poll(bool forced);

 private:
  std::shared_ptr<IdentityProvider> make_provider(const std::string& name, const Arguments& arguments);

  net::ServerTls tls_;
  http::Options options_;
  std::optional<Authenticator> authenticator_;
  std::list<Reloader> files_;
};

}  // namespace kslate::cli
