#include "broker/replication/master_facts.h"

#include <charconv>

#include "protocol/bodies/routes.h"
#include "protocol/messages/runtime_info.h"

namespace ramjet::broker {
namespace {

constexpr Duration question_timeout = 3s;

/// RocketMQ gives -1 while it has no segment.
Result<store::LogOffset> offset_in(const protocol::KeyValues& info, const std::string& key) {
  const auto found = info.table.find(key);
  store::LogOffset offset = 0;
  if (found == info.table.end() ||
      std::from_chars(found->second.data(), found->second.data() + found->second.size(), offset)
              .ec != std::errc()) {
    return fail(std::errc::bad_message, "its runtime information has no {}", key);
  }
  return std::max<store::LogOffset>(0, offset);
}

}  // namespace

Task<Result<MasterFacts>> ask_for_facts(protocol::Connection& master) {
  const auto reply = co_await master.call(protocol::GetRuntimeInfoRequest{}, question_timeout);
  if (!reply) co_return pass_on(reply);
  const auto info = protocol::parse_key_values(reply->body);
  if (!info) co_return pass_on(info);
  const auto start = offset_in(*info, "commitLogMinOffset");
  const auto end = offset_in(*info, "commitLogMaxOffset");
  if (!start || !end) co_return pass_on(start ? end : start);
  const auto ramjets_end = offset_in(*info, "ramjetLogEnd");
  co_return MasterFacts{*start, *end, ramjets_end.value_or(*end), ramjets_end.has_value()};
}

}  // namespace ramjet::broker
