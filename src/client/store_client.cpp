#include <future>

#include "client/client.h"
#include "engine/engine.h"
#include "engine/restore.h"

namespace kslate {
namespace {

class StoreClient final : public Client {
 public:
  StoreClient(std::unique_ptr<Store> store, Principal who)
      : engine_(std::move(store)), who_(std::make_shared<Principal>(std::move(who))) {}

  Classes& classes() { return engine_.classes(); }

  Reply send(const Call& call, const Sink& sink) override {
    Reply reply = engine_.run(who_, call);
    if (!reply.stream) return reply;
    while (true) {
      auto next = std::make_shared<std::promise<Reply>>();
      reply.stream([next](Reply piece) { next->set_value(std::move(piece)); });
      Reply piece = next->get_future().get();
      if (!piece.body.is_string()) return piece;
      sink(piece.body.as_string());
    }
  }

 private:
  Engine engine_;
  PrincipalPtr who_;
};

}  // namespace

std::unique_ptr<Client> store_client(std::unique_ptr<Store> store) {
  return std::make_unique<StoreClient>(std::move(store),
                                       Principal{.identity = "local:reader", .reads_everything = true});
}

std::unique_ptr<Client> store_client(std::unique_ptr<Store> store, Principal who,
                                     const std::vector<PolicyClass>& policy) {
  complete_restore(*store);
  auto client = std::make_unique<StoreClient>(std::move(store), std::move(who));
  client->classes().install(policy, "built-in");
  return client;
}

}  // namespace kslate
