#include "client/client.h"

#include "model/limits.h"

namespace kslate {

Json Client::ask(const Call& call, const Sink& sink) {
  Reply reply = send(call, sink);
  if (reply.refusal) throw std::move(*reply.refusal);
  return std::move(reply.answer);
}

void Client::for_each_page(Call& call, const std::function<bool(const Json&)>& visit) {
  while (true) {
    const Json page = ask(call);
    if (!visit(page) || page.text("next").empty()) return;
    call.members.set("cursor", page.text("next"));
  }
}

Json Client::for_each(Call call, std::string_view list, const std::function<void(const Json&)>& visit,
                      std::optional<int64_t> limit) {
  int64_t left = limit.value_or(INT64_MAX);
  Json last;
  call.members.set("limit", std::min(left, limits::kPageRows));
  for_each_page(call, [&](const Json& page) {
    std::ranges::for_each(page.at(list).as_array(), visit);
    left -= std::ssize(page.at(list).as_array());
    call.members.set("limit", std::min(left, limits::kPageRows));
    if (left <= 0 || page.text("next").empty()) last = page;
    return left > 0;
  });
  return last;
}

}  // namespace kslate
