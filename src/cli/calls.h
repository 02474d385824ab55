#pragma once

#include "api/writes.h"
#include "cli/commands.h"
#include "client/client.h"

// What the commands that call a gateway share.
namespace kslate::cli {

/// The arguments that name a gateway, and the caller's credentials.
Arguments server_arguments();
/// `server_arguments`, with `--store` and `--json`.
Arguments client_arguments();
/// `RECORD`, and then `client_arguments`.
Arguments record_arguments(std::string_view help = "CLASS/ID");

inline const Argument kField{"FIELD", "The field's name"};
inline const Argument kScope{"--scope", "A label under which reads become premises", Argument::kOptional};
inline const Argument kRole{"--role", "Needed if you have several", Argument::kOptional};
inline const Argument kArchiveEpoch{"--epoch", "An archived life of the record", Argument::kOptional};
inline const Argument kWhere{"--where",
                             "FIELD=VALUE, also with != < <= > >= or ^= (prefix), or a JSON filter; may be repeated",
                             Argument::kMany, "TEST"};
inline const Argument kAuthor{"--author", "Whose writes, in all classes", Argument::kOptional, "IDENTITY"};
inline const Argument kSince{"--since", "From this RFC 3339 time on, or for this long back, as in 2h",
                             Argument::kOptional, "TIME"};

std::string server_of(const Input& input);
/// The caller's credentials, from the flags or else from the environment.
ClientCredentials credentials_of(const Input& input);
/// Whether the flags or the environment give a gateway or credentials.
bool names_gateway(const Input& input);
/// A client of that gateway or, if none is given, of the repository's.
std::unique_ptr<Client> connect_to_server(const Input& input);
/// A client that calls as the person of the repository that holds the current folder.
std::unique_ptr<Client> connect_to_project(const Input& input);
/// A client of the gateway that the arguments name or, with `--store`, of that store opened in this process.
std::unique_ptr<Client> connect(const Input& input);
std::unique_ptr<Client> read_store(const std::string& location);

/// A call on the class or record that the argument `subject` names, and on `FIELD`. Throws UsageError if it names the
/// wrong one of the two. Each flag that is a text, a number or a switch becomes the operation's parameter of that name,
/// as `--wait-seconds` becomes `wait_seconds`.
Call call_for(Op operation, const Input& input, std::string_view subject = "RECORD");

/// Like `call_for`, for an operation whose path names nothing.
Call call_with_flags(Op operation, const Input& input);

/// The field's value type. Empty if the class cannot be read, so that the call is still sent and gets its own refusal.
std::string type_of_field(Client& client, const std::string& class_name, const std::string& field);
/// The filter that the `--where` flags make.
Json where_of(Client& client, const std::string& class_name, const Input& input);

}  // namespace kslate::cli
