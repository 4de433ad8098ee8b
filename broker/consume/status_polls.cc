#include "broker/consume/status_polls.h"

#include "protocol/text.h"
#include "runtime/log.h"

namespace ramjet::broker {
namespace {

/// Tools wait five seconds for the whole answer.
constexpr Duration answer_timeout = 3s;

thread_local log::Throttle answer_warnings;

}  // namespace

void StatusPolls::register_with(protocol::Router& router) {
  router.add<protocol::GetGroupStatusRequest>(*this);
}

Task<Result<protocol::BodyResponse>> StatusPolls::handle(protocol::GetGroupStatusRequest request) {
  const MemberView::Group* members = members_.view().find_group(request.group);
  if (members == nullptr) {
    co_return fail(protocol::ResponseCode::system_error, "group {} has no consumer online",
                   protocol::excerpt(request.group));
  }
  protocol::GroupStatus status;
  Gate polls;
  for (const auto& [id, member] : *members) {
    const bool would_answer = member->knows_resets() && member->language != protocol::Language::cpp;
    if (would_answer && (request.client_id.empty() || request.client_id == member->client_id)) {
      polls.spawn(collect(id, member->client_id, {request.topic, request.group}, &status));
    }
  }
  co_await polls.drain();
  co_return protocol::BodyResponse{to_json(status)};
}

Task<void> StatusPolls::collect(protocol::ConnectionId id, std::string client_id,
                                protocol::GetMemberStatusRequest question,
                                protocol::GroupStatus* status) {
  auto answer = co_await ask(id, std::move(question));
  if (answer) {
    status->by_client_id[client_id].merge(answer->positions);
  } else {
    answer_warnings.warn("client {} did not tell its offsets: {}", protocol::excerpt(client_id),
                         protocol::excerpt(answer.error().message));
  }
}

Task<Result<protocol::MemberStatus>> StatusPolls::ask(protocol::ConnectionId id,
                                                      protocol::GetMemberStatusRequest question) {
  const auto answer = co_await server_.exchange(id, std::move(question), answer_timeout);
  if (!answer) co_return pass_on(answer);
  if (answer->code() != protocol::ResponseCode::success) co_return answer->as_failure();
  co_return protocol::parse_member_status(answer->frame().body);
}

}  // namespace ramjet::broker
