#include "engine/write/write.h"

#include "api/writes.h"
#include "engine/read/sources.h"
#include "engine/write/write_job.h"

namespace kslate {
namespace {

AdmittedWrites admit_all(Services& services, const Pending& pending, std::vector<Write> writes, bool is_transaction) {
  AdmittedWrites admitted{.catalog = services.classes.catalog(), .is_transaction = is_transaction};
  admitted.writes.reserve(writes.size());
  for (Write& write : writes) {
    write.command.by_model = pending.request.by_model;
    write.command.traceparent = pending.request.traceparent;
    const Command named =
        is_transaction ? Command{.record = write.command.record, .field = write.command.field} : Command();
    try {
      admitted.writes.emplace_back(*admitted.catalog, pending.who(), std::move(write));
    } catch (Refusal& refusal) {
      if (is_transaction) locate_in_transaction(refusal, admitted.writes.size(), named);
      throw;
    }
  }
  return admitted;
}

/// Finding a cited row can take a search through a long history, which must not hold up a batch.
std::map<Citation, Row> find_cited_rows(Store& store, const Principal& who, const AdmittedWrites& admitted) {
  std::map<Citation, Row> found;
  for (const PreparedWrite& write : admitted.writes) {
    // The writes after a refused one are never decided.
    if (write.admission().refusal) break;
    for (const Citation& citation : write.command().cites) {
      if (!citation.store.empty() || found.contains(citation)) continue;
      const ClassPtr definition = admitted.catalog->find(class_of(citation.record));
      auto row = definition && Access(*definition, who).admitted() ? find_cited(store, citation) : std::nullopt;
      // The first missing row refuses the request, so a request costs at most one failed search.
      if (!row) return found;
      found.emplace(citation, std::move(*row));
    }
  }
  return found;
}

void queue(Services& services, const PendingPtr& pending, AdmittedWrites admitted) {
  const auto is_denied = [](const PreparedWrite& write) { return is_denial(write.admission().refusal); };
  // Checked here already, so that a flood takes no place in the queue.
  if (std::ranges::any_of(admitted.writes, is_denied) && services.denials.is_used_up(pending->who().identity))
    throw too_many_denials();
  if (std::ranges::none_of(admitted.writes, needs_cited_rows))
    return services.writer.submit(make_write_job(services, pending, std::move(admitted)));

  services.pool.post_new(pending->who().identity, [&services, pending, admitted = std::move(admitted)]() mutable {
    try {
      admitted.cited = find_cited_rows(services.store, pending->who(), admitted);
    } catch (const std::exception&) {
      return pending->refuse(current_refusal());
    }
    services.writer.submit(make_write_job(services, pending, std::move(admitted)));
  });
}

}  // namespace

void start_single_write(Services& services, const PendingPtr& pending, Write write) {
  const Target& target = pending->request.target;
  // The class's name could hold a slash, and so make the record's name mean another class.
  services.classes.catalog()->require(target.class_name);
  write.command.record = target.record();
  if (pending->request.op->names_field()) write.command.field = target.field;
  if (target.value_request) write.command.answers = target.value_request;
  std::vector<Write> writes;
  writes.push_back(std::move(write));
  queue(services, pending, admit_all(services, *pending, std::move(writes), false));
}

void start_transaction(Services& services, const PendingPtr& pending) {
  std::vector<Write> writes = std::move(pending->request.as<api::Transaction>().writes);
  queue(services, pending, admit_all(services, *pending, std::move(writes), true));
}

}  // namespace kslate
