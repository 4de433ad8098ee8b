#include "broker/transaction/transactions.h"

#include "broker/append/record_finder.h"

namespace ramjet::broker {
namespace {

using protocol::ResponseCode;

Failure only_for_master() {
  return fail(ResponseCode::slave_not_available,
              "this broker is a replica, and only its master can end or resume a transaction");
}

}  // namespace

void Transactions::register_with(protocol::Router& router) {
  router.add<protocol::EndTransactionRequest>(*this);
  router.add<protocol::ResumeHalfRequest>(*this);
}

Task<Result<void>> Transactions::handle(const protocol::Caller& caller,
                                        protocol::EndTransactionRequest request) {
  if (!standing_.is_master()) co_return only_for_master();
  // The producer does not know yet, and will be asked again.
  if (request.answer == 0) co_return {};
  if (request.answer != protocol::sys_flag::transaction_commit &&
      request.answer != protocol::sys_flag::transaction_rollback) {
    co_return fail(ResponseCode::invalid_parameter, "commitOrRollback must be 0, 8 or 12, not {}",
                   request.answer);
  }
  co_return co_await call_on(catalog_core, coordinator_, &Coordinator::end, &request,
                             caller.clearance());
}

Task<Result<void>> Transactions::handle(const protocol::Caller& caller,
                                        protocol::ResumeHalfRequest request) {
  if (!standing_.is_master()) co_return only_for_master();
  const auto log_offset = protocol::log_offset_in(request.offset_message_id);
  if (!log_offset) co_return fail(ResponseCode::system_error, "msgId is not an offset message id");
  const auto found = co_await find_record(store_, catalog_.view(), &caller, *log_offset);
  if (!found) co_return pass_on(found);
  if (found->record.topic != store::discarded_half_topic) {
    co_return fail(ResponseCode::system_error, "the message at log offset {} is not in {}",
                   *log_offset, store::discarded_half_topic);
  }
  co_return co_await call_on(catalog_core, coordinator_, &Coordinator::resume, &found->record);
}

}  // namespace ramjet::broker
