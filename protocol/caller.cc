#include "protocol/caller.h"

#include <utility>

namespace ramjet::protocol {
namespace {

/// What a request costs beyond its own bytes: coroutine frames, a timer, the reply.
constexpr std::size_t request_overhead_bytes = 512;

}  // namespace

Caller::Caller(Connection& connection, const Frame& request, RequestTimes* times)
    : connection_(connection),
      times_(times),
      began_(turn_began()),
      weight_(request_overhead_bytes + request.size),
      reply_to_{request.header.opaque, request.header.encoding},
      version_(request.header.version),
      language_(request.header.language),
      one_way_(request.header.is_one_way()) {
  connection_.open_request_bytes_ += weight_;
  if (one_way_) connection_.one_way_.add(weight_);
}

Caller::Caller(Caller&& other) noexcept
    : connection_(other.connection_),
      clearance_(std::move(other.clearance_)),
      times_(other.times_),
      began_(other.began_),
      weight_(std::exchange(other.weight_, 0)),
      reply_to_(other.reply_to_),
      version_(other.version_),
      language_(other.language_),
      one_way_(other.one_way_),
      was_parked_(other.was_parked_),
      answer_began_turn_(other.answer_began_turn_) {}

Caller::~Caller() {
  if (weight_ == 0) return;
  connection_.open_request_bytes_ -= weight_;
  if (one_way_) connection_.one_way_.remove(weight_);
  if (connection_.open_request_bytes_ == 0) connection_.all_answered_.notify_all();
}

void Caller::count(ResponseCode code) const {
  if (times_ == nullptr) return;
  const Instant end = answer_began_turn_ ? turn_began() : now();
  times_->of({code, was_parked_, one_way_}).add((end - began_) / 1us);
}

void Caller::refuse(const Error& error) const {
  count(response_code_of(error));
  if (!one_way_) encode_error(connection_.output(), reply_to_, error);
}

}  // namespace ramjet::protocol
