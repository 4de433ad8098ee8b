#pragma once

#include "protocol/fields.h"

namespace ramjet::protocol {

/// Clients send it one-way.
struct EndTransactionRequest {
  static constexpr RequestCode code = RequestCode::end_transaction;
  using Response = Empty;

  std::string producer_group;
  /// Both are the half message's.
  std::int64_t queue_offset = 0;
  std::int64_t log_offset = 0;
  /// sys_flag::transaction_commit, sys_flag::transaction_rollback, or 0 for "not known yet".
  std::int32_t answer = 0;
  bool answers_check = false;
  std::string message_id;

  static constexpr auto fields() {
    using Self = EndTransactionRequest;
    return std::tuple{required("producerGroup", &Self::producer_group),
                      required("tranStateTableOffset", &Self::queue_offset),
                      required("commitLogOffset", &Self::log_offset),
                      required("commitOrRollback", &Self::answer),
                      defaulted("fromTransactionCheck", &Self::answers_check),
                      defaulted("msgId", &Self::message_id)};
  }
};

/// From the broker to a producer, one-way. The answer is an EndTransactionRequest.
struct CheckTransactionRequest {
  static constexpr RequestCode code = RequestCode::check_transaction_state;
  using Response = Empty;

  std::int64_t queue_offset = 0;
  std::int64_t log_offset = 0;
  /// Both are the message's UNIQ_KEY.
  std::string message_id;
  std::string transaction_id;
  std::string offset_message_id;
  std::string topic;
  std::string broker_name;
  /// The half message's record, with its real topic and queue.
  std::string body;

  static constexpr auto fields() {
    using Self = CheckTransactionRequest;
    return std::tuple{required("tranStateTableOffset", &Self::queue_offset),
                      required("commitLogOffset", &Self::log_offset),
                      defaulted("msgId", &Self::message_id),
                      defaulted("transactionId", &Self::transaction_id),
                      defaulted("offsetMsgId", &Self::offset_message_id),
                      defaulted("topic", &Self::topic),
                      defaulted("bname", &Self::broker_name)};
  }
};

/// Has a half message that was set aside checked again.
struct ResumeHalfRequest {
  static constexpr RequestCode code = RequestCode::resume_check_half_message;
  using Response = Empty;

  std::string offset_message_id;

  static constexpr auto fields() {
    return std::tuple{required("msgId", &ResumeHalfRequest::offset_message_id)};
  }
};

}  // namespace ramjet::protocol
