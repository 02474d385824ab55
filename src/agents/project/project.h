#pragma once

#include "agents/project/local_gateway.h"
#include "base/work_tree.h"
#include "client/client.h"

namespace kslate::agents {

/// A git repository in which `kslate setup` has been run, as seen from one of its work trees.
struct Project {
  /// The innermost project that holds `folder`.
  static std::optional<Project> find(const std::filesystem::path& folder);
  /// Like `find`, but throws if there is none.
  static Project open(const std::filesystem::path& folder = ".");

  /// Where its store, keys and guard live. All work trees share it, and `git clean` never looks there.
  std::filesystem::path home() const { return tree.shared / "kslate"; }

  WorkTree tree;
};

/// A gateway that several clones share, and one person's credentials for it.
struct SharedGateway {
  std::string server;
  std::string token;
  std::string ca_file;

  static void members(auto& self, auto&& visit) {
    visit("server", self.server);
    visit("token", self.token);
    visit("ca", self.ca_file);
  }
};

/// Gives the project a home, with a policy and a key unless it has them.
void create_home(const Project& project);
/// Makes the project use that gateway or, given none, its own.
void point_at(const Project& project, const std::optional<SharedGateway>& gateway);
/// Nothing if the project uses its own gateway.
std::optional<SharedGateway> shared_gateway_of(const Project& project);

/// The keys file of a new project, which has one key, for the person who runs this.
std::string new_project_keys();

/// A client of a shared gateway that calls as the key's person or, given a name, as that agent of theirs.
std::unique_ptr<Client> client_of(const SharedGateway& gateway, std::string_view agent = {}, Duration timeout = {});

/// Throws unless the caller can use the classes of a project.
void check_classes(Client& client);

/// The way to a project's gateway. A local one runs for as long as this lives.
class ProjectGateway {
 public:
  explicit ProjectGateway(Project project) : project_(std::move(project)) {}

  /// Where the gateway is now. A local one is started unless it is running. After the first call, any thread may call
  /// it.
  SharedGateway locate();

 private:
  Project project_;
  std::optional<LocalGateway> local_;
};

/// The name by which people and agents know an identity: its last part.
std::string name_of(std::string_view identity);

}  // namespace kslate::agents
