#pragma once

#include <CLI/CLI.hpp>

#include "cli/arguments.h"

namespace kslate::cli {

using Run = void (*)(const Arguments&);

/// Adds commands to a parser. Parsing fills in the arguments, and sets `chosen` to the command that was named.
class Declarer {
 public:
  Declarer(CLI::App& app, Arguments& arguments, Run& chosen) : app_(app), in_(arguments), chosen_(chosen) {}

  CLI::App& command(const char* group, const char* name, const char* summary, Run action) {
    return *app_.add_subcommand(name, summary)->group(group)->callback([&chosen = chosen_, action] {
      chosen = action;
    });
  }

  static CLI::Option* add_file(CLI::App& to, const char* name, std::string& target, const char* help) {
    return to.add_option(name, target, help)->type_name("FILE");
  }

  void add_json(CLI::App& to) { to.add_flag("--json", in_.json, "Print JSON"); }

  CLI::Option* add_server(CLI::App& to) {
    ClientCredentials& own = in_.credentials;
    add_file(to, "--token-file", own.token_file, "Holds your token (default: KSLATE_TOKEN_FILE)");
    add_file(to, "--ca", own.ca_file, "The authority of the gateway's certificate (default: KSLATE_CA)");
    add_file(to, "--cert", own.certificate_file, "Your client certificate (default: KSLATE_CERT)");
    add_file(to, "--key", own.key_file, "Its key (default: KSLATE_KEY, or the certificate's file)");
    return to.add_option("--server", in_.server, "The gateway (default: KSLATE_SERVER, or http://127.0.0.1:8080)")
        ->type_name("URL");
  }

  void add_common(CLI::App& to) {
    add_server(to);
    to.add_option("--store", in_.store, "Read this store, with no gateway")->type_name("STORE");
    add_json(to);
  }

 protected:
  Arguments& arguments() const { return in_; }

 private:
  CLI::App& app_;
  Arguments& in_;
  Run& chosen_;
};

/// The commands that set up and run a gateway.
void declare_operator_commands(const Declarer& declarer);
/// The commands that call a gateway, or read its store.
void declare_client_commands(const Declarer& declarer);

}  // namespace kslate::cli
