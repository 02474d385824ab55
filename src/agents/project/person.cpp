#include "agents/project/person.h"

#include "agents/guard/reservations.h"
#include "agents/project/policy.h"
#include "agents/project/records.h"

namespace kslate::agents {
namespace {

class PersonClient final : public Client {
 public:
  explicit PersonClient(const Project& project)
      : tree_(project.tree.top), gateway_(project), client_(client_of(gateway_.locate())) {}

  Reply send(const Call& given, const Sink& sink) override {
    Call call = given;
    for (const char* member : {"identity", "author"}) {
      if (const std::string_view name = call.members.text(member); is_name(name))
        call.members.set(member, identity_of(name));
    }
    if (call.class_name == kFilesClass && !call.id.empty() && !is_file_id(call.id))
      call.id = id_of(file_record({tree_, std::filesystem::path(call.id).lexically_normal()}));
    return client_->send(call, sink);
  }

 private:
  std::string identity_of(std::string_view name) {
    const std::optional<Json> agent = read_record(*client_, record_name(kAgentsClass, name), "about");
    return std::string(agent ? field_in(*agent, "about").text("author") : name);
  }

  std::string tree_;
  ProjectGateway gateway_;
  std::unique_ptr<Client> client_;
};

}  // namespace

std::unique_ptr<Client> connect_as_person(const Project& project) { return std::make_unique<PersonClient>(project); }

}  // namespace kslate::agents
