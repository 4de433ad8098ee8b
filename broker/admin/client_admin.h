#pragma once

#include "broker/admin/desk.h"
#include "broker/members/members.h"
#include "broker/members/producers.h"
#include "protocol/messages/admin.h"

namespace ramjet::broker {

/// Serves the requests that list the clients that are online.
class ClientAdmin : public Desk<ClientAdmin> {
 public:
  ClientAdmin(Members& members, Producers& producers) : members_(members), producers_(producers) {}

  void register_with(protocol::Router& router);

  Answer answer(protocol::ListConsumersRequest request);
  Answer answer(protocol::GetSubscriptionRequest request);
  Answer answer(protocol::ListProducersRequest request);
  Answer answer(protocol::ListAllProducersRequest request);

 private:
  Members& members_;
  Producers& producers_;
};

}  // namespace ramjet::broker
