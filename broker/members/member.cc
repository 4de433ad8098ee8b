#include "broker/members/member.h"

#include "protocol/codes.h"
#include "protocol/text.h"

namespace ramjet::broker {

Result<protocol::TagFilter> compile_filter(std::string_view expression_type,
                                           std::string_view expression) {
  if (expression_type.empty() || expression_type == "TAG")
    return protocol::TagFilter::parse(expression);
  return fail(protocol::ResponseCode::system_error,
              "filters of type {} are not supported by Ramjet: filter by tag",
              protocol::excerpt(expression_type));
}

Member member_from(std::string client_id, const protocol::ConsumerData& consumer) {
  Member member{.client_id = std::move(client_id), .message_model = consumer.message_model};
  for (const protocol::Subscription& declared : consumer.subscriptions) {
    const std::string_view type =
        declared.class_filter ? "class" : std::string_view(declared.expression_type);
    member.subscriptions.insert_or_assign(
        declared.topic, Subscription{declared, compile_filter(type, declared.expression)});
  }
  return member;
}

}  // namespace ramjet::broker
