#include "broker/admin/client_admin.h"

#include <algorithm>

#include "protocol/text.h"

namespace ramjet::broker {
namespace {

void write_connection(protocol::JsonWriter& json, std::string_view client_id, const auto& client) {
  json.object([&] {
    json.member("clientAddr", client.address);
    json.member("clientId", client_id);
    json.member("language", name_of(client.language));
    json.member("version", client.version);
  });
}

/// RocketMQ has one for each topic: the newest of any member's.
std::map<std::string, protocol::Subscription> subscriptions_of(const MemberView::Group& members) {
  std::map<std::string, protocol::Subscription> newest;
  for (const auto& [connection, member] : members) {
    for (const auto& [topic, subscription] : member->subscriptions) {
      protocol::Subscription& known =
          newest.try_emplace(topic, subscription.declared).first->second;
      if (subscription.declared.version > known.version) known = subscription.declared;
    }
  }
  return newest;
}

}  // namespace

void ClientAdmin::register_with(protocol::Router& router) {
  route<protocol::ListConsumersRequest, protocol::GetSubscriptionRequest,
        protocol::ListProducersRequest, protocol::ListAllProducersRequest>(router);
}

Answer ClientAdmin::answer(protocol::ListConsumersRequest request) {
  const MemberView::Group* online = members_.view().find_group(request.group);
  if (online == nullptr) {
    co_return fail(protocol::ResponseCode::consumer_not_online, "group {} has no consumer online",
                   protocol::excerpt(request.group));
  }
  co_return co_await answer_with([members = *online](protocol::JsonWriter& json) {
    json.key("connectionSet").array([&] {
      for (const auto& [id, member] : members) write_connection(json, member->client_id, *member);
    });
    const auto joined = [](const auto& one) { return one.second->joined; };
    const Member& newest = *std::ranges::max_element(members, {}, joined)->second;
    json.member("consumeFromWhere", name_of(newest.consume_from));
    json.member("consumeType", name_of(newest.consume_type));
    json.member("messageModel", name_of(newest.message_model));
    json.member("subscriptionTable", subscriptions_of(members));
  });
}

Answer ClientAdmin::answer(protocol::GetSubscriptionRequest request) {
  const MemberView::Group* online = members_.view().find_group(request.group);
  const MemberView::Group members = online != nullptr ? *online : MemberView::Group();
  co_return co_await answer_with([&](protocol::JsonWriter& json) {
    const auto all = subscriptions_of(members);
    json.member("group", request.group);
    if (all.contains(request.topic)) json.member("subscriptionData", all.at(request.topic));
    json.member("topic", request.topic);
  });
}

Answer ClientAdmin::answer(protocol::ListProducersRequest request) {
  std::vector<const Producers::Client*> clients = producers_.list();
  std::erase_if(clients, [&](const Producers::Client* client) {
    return std::ranges::count(client->groups, request.group) == 0;
  });
  if (clients.empty()) {
    co_return fail(protocol::ResponseCode::system_error, "producer group {} has no client online",
                   protocol::excerpt(request.group));
  }
  co_return protocol::BodyResponse{protocol::write_object([&](protocol::JsonWriter& json) {
    json.key("connectionSet").array([&] {
      for (const Producers::Client* client : clients) write_connection(json, client->id, *client);
    });
  })};
}

Answer ClientAdmin::answer(protocol::ListAllProducersRequest /*request*/) {
  std::vector<Producers::Client> clients;
  for (const Producers::Client* client : producers_.list()) clients.push_back(*client);
  co_return co_await answer_with([&](protocol::JsonWriter& json) {
    std::map<std::string_view, std::vector<const Producers::Client*>> groups;
    for (const Producers::Client& client : clients) {
      for (const std::string& group : client.groups) groups[group].push_back(&client);
    }
    const auto write_producer = [&](const Producers::Client* client) {
      json.object([&] {
        json.member("clientId", client->id);
        json.member("language", name_of(client->language));
        json.member("lastUpdateTimestamp", wall_time_ms() - (now() - client->heard_at) / 1ms);
        json.member("remoteIP", "/" + client->address);
        json.member("version", client->version);
      });
    };
    json.key("data").object([&] {
      for (const auto& [group, members] : groups) {
        json.key(group).array([&] { std::ranges::for_each(members, write_producer); });
      }
    });
  });
}

}  // namespace ramjet::broker
