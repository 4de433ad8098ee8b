#pragma once

#include <set>
#include <string>

#include "broker/admin/desk.h"
#include "broker/survey/rates.h"
#include "broker/survey/surveyor.h"
#include "protocol/messages/admin.h"

namespace ramjet::broker {

/// Serves the requests about how far groups have got.
class ProgressAdmin : public Desk<ProgressAdmin> {
 public:
  ProgressAdmin(const Endpoint& advertised, Catalog& catalog, Members& members, Surveyor& surveyor,
                Rates& rates)
      : advertised_(advertised),
        catalog_(catalog),
        members_(members),
        surveyor_(surveyor),
        rates_(rates) {}

  void register_with(protocol::Router& router);

  Answer answer(protocol::GetConsumeStatsRequest request);
  Answer answer(protocol::GetAllConsumeStatsRequest request);
  Answer answer(protocol::GetGroupReportsRequest request);
  Answer answer(protocol::ListTopicGroupsRequest request);
  Answer answer(protocol::ListGroupTopicsRequest request);

 private:
  void drop_unsubscribed(const std::string& group, std::set<std::string>& topics);

  const Endpoint& advertised_;
  Catalog& catalog_;
  Members& members_;
  Surveyor& surveyor_;
  Rates& rates_;
};

}  // namespace ramjet::broker
