#pragma once

#include "agents/project/project.h"

namespace kslate::agents {

/// A client that calls as the project's person, and keeps a local gateway running. Its calls may name an agent by its
/// short name, and a file of this work tree as `files/PATH`.
std::unique_ptr<Client> connect_as_person(const Project& project);

}  // namespace kslate::agents
