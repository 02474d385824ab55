#pragma once

#include <memory>

#include "cli/arguments.h"
#include "client/client.h"

namespace kslate::cli {

std::unique_ptr<Client> connect_to_server(const Arguments& arguments);

/// The gateway that the arguments name, or their store read in its place.
class Gateway {
 public:
  explicit Gateway(const Arguments& arguments);

  /// The body of the answer. Throws Refused.
  Json ask(const Call& call, const Sink& sink = {}) { return client_->ask(call, sink); }
  Client& client() { return *client_; }

 private:
  std::unique_ptr<Client> client_;
};

/// A call on the arguments' record and field. Throws UsageError if the record is not `CLASS/ID`.
Call call_for(Op op, const Arguments& arguments);
/// Empty where the class cannot be read, so that the call is sent all the same and gets its own refusal.
std::string type_of_field(Gateway& gateway, const std::string& class_name, const std::string& field);
/// The filter that the `--where` flags make.
Json where_of(Gateway& gateway, const Arguments& arguments);

void add_query(Call& call, const std::string& name, std::optional<int64_t> value);
/// Adds a query parameter unless its value is empty.
void add_query(Call& call, const std::string& name, const std::string& value);

}  // namespace kslate::cli
