#pragma once

#include "broker/catalog/catalog.h"
#include "broker/offsets/consumer_offsets.h"
#include "broker/registration/registration.h"
#include "protocol/messages/admin.h"
#include "protocol/messages/catalog.h"
#include "protocol/router.h"

namespace ramjet::broker {

/// Serves the requests that create, list and delete topics, for all cores.
class TopicAdmin {
 public:
  TopicAdmin(const Options& options, Catalog& catalog, ConsumerOffsets& offsets,
             Registration& registration)
      : options_(options), catalog_(catalog), offsets_(offsets), registration_(registration) {}

  void register_with(protocol::Router& router);

  Task<Result<void>> handle(protocol::CreateTopicRequest request);
  Task<Result<void>> handle(protocol::CreateTopicsRequest request);
  Task<Result<void>> handle(protocol::DeleteTopicRequest request);
  Result<protocol::BodyResponse> handle(const protocol::GetTopicRequest& request);
  Result<protocol::BodyResponse> handle(protocol::ListBrokerSystemTopicsRequest request);
  Task<void> handle(const protocol::Caller& caller, protocol::GetAllTopicsRequest request);

 private:
  Task<Result<void>> delete_pop_retries(std::string topic);
  Result<void> check_name(const std::string& topic) const;
  Result<protocol::TopicConfig> config_from(const protocol::CreateTopicRequest& request);
  Task<Result<protocol::AllTopicsResponse>> list(protocol::GetAllTopicsRequest request);

  const Options& options_;
  Catalog& catalog_;
  ConsumerOffsets& offsets_;
  Registration& registration_;
};

}  // namespace ramjet::broker
