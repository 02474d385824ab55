#include "client/embedded/embedded_client.h"

#include "engine/engine.h"
#include "engine/upkeep/restore.h"
#include "engine/upkeep/worker.h"
#include "rest/replies.h"
#include "rest/routes.h"

namespace kslate {
namespace {

class EmbeddedClient final : public Client {
 public:
  EmbeddedClient(std::unique_ptr<Store> store, Principal who)
      : engine_(std::move(store)), who_(std::make_shared<Principal>(std::move(who))) {}

  void install(const std::vector<PolicyClass>& policy) {
    engine_.classes().install(policy, "built-in");
    Upkeep(engine_).finish_indexes();
  }

  Reply send(const Call& call, const Sink& sink) override {
    // The body is printed and parsed again, so that it is refused for the same faults as over HTTP, such as invalid
    // UTF-8.
    Call routed = call;
    const std::string body = call.op->writes() ? compact(std::exchange(routed.members, Json::object())) : "";
    Reply reply = engine_.run({who_}, rest::decode_with_body(std::move(routed), body));
    if (!reply.stream) return reply;
    while (true) {
      Piece piece = next_piece(reply.stream);
      if (piece.is_end || piece.refusal) return {.refusal = std::move(piece.refusal)};
      sink(rest::text_of(call.op, piece));
    }
  }

 private:
  Engine engine_;
  PrincipalPtr who_;
};

}  // namespace

std::unique_ptr<Client> embedded_client(std::unique_ptr<Store> store) {
  return std::make_unique<EmbeddedClient>(std::move(store),
                                          Principal{.identity = "local:reader", .reads_everything = true});
}

std::unique_ptr<Client> embedded_client(std::unique_ptr<Store> store, Principal who,
                                        const std::vector<PolicyClass>& policy) {
  complete_restore(*store);
  auto client = std::make_unique<EmbeddedClient>(std::move(store), std::move(who));
  client->install(policy);
  return client;
}

}  // namespace kslate
