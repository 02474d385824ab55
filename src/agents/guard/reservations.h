// Files' reservations, which are claims on their records. Each function calls as the client's agent.
#pragma once

#include "agents/guard/repository.h"

namespace kslate::agents {

struct Reservation {
  std::string record;
  std::string holder;
  /// Empty if the holder had no task.
  std::string task;
  Place place;

  /// As in `NAME holds PATH for the task ID`.
  std::string text() const;
};

/// The record of a file in its work tree on this machine.
std::string file_record(const Place& place);
/// Whether the text has the form of such a record's id.
bool is_file_id(std::string_view text);

/// The live reservations of that path, in every work tree.
std::vector<Reservation> reservations_of_path(Client& client, const Place& place);
std::vector<Reservation> reservations_of_agent(Client& client, std::string_view agent);

/// False if another agent holds the file. The refusal is then in the file's history.
bool try_to_claim(Client& client, const Place& place);
/// Claims the file, unless another agent holds it, and says what for.
void reserve(Client& client, const Place& place, const std::string& task);
/// Both pass over a reservation that has been lost meanwhile.
void renew(Client& client, const std::vector<Reservation>& reservations);
void release(Client& client, const std::vector<Reservation>& reservations);

void record_content(Client& client, const Place& place, const std::string& digest);
void record_refusal(Client& client, const Place& place, const std::string& reason);

}  // namespace kslate::agents
