#include "broker/members/member.h"

namespace ramjet::broker {

Member member_from(std::string client_id, const protocol::ConsumerData& consumer,
                   FilterCompiler& filters) {
  Member member{.client_id = std::move(client_id),
                .message_model = consumer.message_model,
                .consume_type = consumer.consume_type,
                .consume_from = consumer.consume_from};
  for (const protocol::Subscription& declared : consumer.subscriptions) {
    const std::string_view type =
        declared.class_filter ? "class" : std::string_view(declared.expression_type);
    member.subscriptions.insert_or_assign(
        declared.topic, Subscription{declared, filters.compile(type, declared.expression)});
  }
  return member;
}

}  // namespace ramjet::broker
