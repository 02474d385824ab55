#pragma once

#include <fmt/format.h>

#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/string_body.hpp>

#include "model/limits.h"
#include "model/refusal.h"

namespace kslate::http {

/// The bytes that have arrived on a connection, and the request that is being parsed from them.
/// A request that breaks HTTP or a limit is thrown as a Refusal.
class Incoming {
 public:
  using Parser = boost::beast::http::request_parser<boost::beast::http::string_body>;

  void start_request() {
    parser_.emplace();
    parser_->header_limit(kHeaderBytes);
    // Lifted until the caller is known, since UNAUTHENTICATED outranks TOO_LARGE.
    parser_->body_limit(std::numeric_limits<uint64_t>::max());
  }

  Parser::value_type& request() { return parser_->get(); }
  const Parser::value_type& request() const { return parser_->get(); }
  bool has_header() const { return parser_->is_header_done(); }
  bool is_whole() const { return parser_->is_done(); }
  bool keeps_alive() const { return is_whole() && parser_->keep_alive(); }
  bool has_unparsed_bytes() const { return buffer_.size() > 0; }

  /// A buffer to receive more bytes into. Call `received` with the number that came.
  boost::asio::mutable_buffer room() {
    return buffer_.prepare(std::clamp<size_t>(request().body().size(), kReadBytes, 16 * kReadBytes));
  }
  void received(size_t count) { buffer_.commit(count); }
  /// A buffer for bytes that will never be parsed.
  boost::asio::mutable_buffer room_to_discard() {
    buffer_.clear();
    return buffer_.prepare(16 * kReadBytes);
  }

  /// Each returns false if it needs more bytes.
  bool parse_header() { return parse(&Parser::is_header_done); }
  bool parse_body() { return parse(&Parser::is_done); }

  /// Applies the limit on bodies, and returns how long this one can be.
  size_t admit_body() {
    const uint64_t length = parser_->chunked() ? limits::kBodyBytes : parser_->content_length().value_or(0);
    if (length > limits::kBodyBytes) throw refusal_for(Error::body_limit);
    parser_->body_limit(limits::kBodyBytes);
    return length;
  }

 private:
  using Error = boost::beast::http::error;

  static constexpr uint32_t kHeaderBytes = 32 << 10;
  static constexpr size_t kReadBytes = 4 << 10;

  static Refusal refusal_for(boost::beast::error_code error) {
    if (error == Error::body_limit) {
      return {Code::kTooLarge, fmt::format("the body is longer than {} bytes", limits::kBodyBytes)};
    }
    if (error == Error::header_limit) {
      return {Code::kTooLarge, fmt::format("the URL and headers are longer than {} bytes", kHeaderBytes)};
    }
    return {Code::kMalformed, fmt::format("the request is not valid HTTP/1.1: {}", error.message())};
  }

  bool parse(bool (Parser::*reached)() const) {
    while (!(*parser_.*reached)()) {
      if (buffer_.size() == 0) return false;
      boost::beast::error_code error;
      buffer_.consume(parser_->put(buffer_.data(), error));
      if (error == Error::need_more) {
        // Beast bounds neither a chunk's header nor the trailers.
        if (buffer_.size() > kHeaderBytes) throw refusal_for(Error::header_limit);
        return false;
      }
      if (error) throw refusal_for(error);
    }
    return true;
  }

  boost::beast::flat_buffer buffer_;
  std::optional<Parser> parser_;
};

}  // namespace kslate::http
