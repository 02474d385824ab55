#pragma once

#include "gateway/http/responses.h"
#include "gateway/http/server.h"

namespace kslate::http {

/// Tells OAuth clients where to get a token (RFC 9728), if the gateway has issuers.
class ProtectedResource {
 public:
  /// `host` and `target` are the request's.
  ProtectedResource(const Options& options, std::string_view host, std::string_view target);

  /// The metadata, if the target is its path.
  std::optional<Response> metadata() const;
  /// The WWW-Authenticate header line for a 401.
  std::string challenge() const;

 private:
  std::string origin() const;

  const Options& options_;
  std::string_view host_;
  std::string_view path_;
};

}  // namespace kslate::http
