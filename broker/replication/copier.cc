#include "broker/replication/copier.h"

#include <algorithm>

#include "broker/replication/master_facts.h"
#include "protocol/client.h"
#include "runtime/log.h"

namespace ramjet::broker {
namespace {

constexpr Duration master_connect_timeout = 2s;
constexpr Duration round_interval = 1s;
/// With very many topics or offsets, rounds are spread out to spare the master.
constexpr int rest_per_fetch_time = 4;
constexpr Duration longest_round_interval = 30s;
/// How soon a round that waits for the log notices that it has been given up.
constexpr Duration log_wait_step = 100ms;

}  // namespace

void Copier::copy_from(std::optional<Endpoint> master) {
  if (master == master_ || has_ended_) return;
  master_ = std::move(master);
  ++term_;
  if (connection_ != nullptr) std::exchange(connection_, nullptr)->abort();
  changed_.notify_all();
  if (master_) copying_.spawn(copy_during(term_, *master_));
}

Task<bool> Copier::await_round(Instant deadline) {
  const Term term = term_;
  const std::uint64_t round = last_awaited_ = last_begun_ + 1;
  changed_.notify_all();
  while (master_ && term == term_ && last_adopted_ < round) {
    if (!co_await changed_.wait_until(deadline)) break;
  }
  co_return (term == term_ && last_adopted_ >= round);
}

Task<void> Copier::end() {
  copy_from(std::nullopt);
  has_ended_ = true;
  const Semaphore::Permit none_under_way = co_await touching_states_.acquire();
}

Task<void> Copier::stop() {
  co_await end();
  co_await copying_.drain();
}

Task<void> Copier::copy_during(Term term, Endpoint master) {
  std::string last_failure;
  while (term == term_) {
    const std::uint64_t adopted_before = last_adopted_;
    const auto client =
        co_await protocol::Client::connect(master, master_connect_timeout, security_);
    if (client) {
      for (Copyable* state : states_) state->serve_master_with((*client)->router());
    }
    const auto copied =
        client ? co_await copy_rounds(term, (*client)->connection()) : pass_on(client);
    if (client) co_await (*client)->close();
    // If the master has gone, its link will say so meanwhile.
    last_awaited_ = 0;
    co_await rest_until(term, now() + round_interval);
    if (copied || term != term_) continue;

    if (last_adopted_ != adopted_before || copied.error().message != last_failure) {
      log::warn("cannot copy topics, groups and offsets from the master at {}: {}", master.text(),
                copied.error().message);
    }
    last_failure = copied.error().message;
  }
}

/// Succeeds when the term is over.
Task<Result<void>> Copier::copy_rounds(Term term, protocol::Connection& connection) {
  if (term != term_) co_return {};
  connection_ = &connection;
  const auto facts = co_await ask_for_facts(connection);
  Result<void> copied = facts.map([](const MasterFacts&) {});
  for (bool is_new = true; copied && term == term_; is_new = false) {
    const Instant began = now();
    copied = co_await copy_round(term, {connection, facts->is_ramjet, is_new});
    if (!copied) break;
    co_await rest_until(term, began + std::clamp(rest_per_fetch_time * fetch_time_, round_interval,
                                                 longest_round_interval));
  }
  if (term == term_) connection_ = nullptr;
  co_return copied;
}

Task<Result<void>> Copier::copy_round(Term term, const Source& master) {
  Semaphore::Permit alone = co_await touching_states_.acquire();
  const std::uint64_t round = ++last_begun_;
  const Instant began = now();
  for (Copyable* state : states_) {
    if (term != term_) co_return {};
    if (auto fetched = co_await state->fetch(master); !fetched) co_return fetched;
  }
  fetch_time_ = now() - began;
  alone = {};

  const auto facts = co_await ask_for_facts(master.connection);
  if (!facts) co_return pass_on(facts);
  while (term == term_ && store_.confirmed_end() < facts->confirmed_end) {
    std::ignore =
        co_await store_.wait_for_log_past(facts->confirmed_end - 1, now() + log_wait_step);
  }

  alone = co_await touching_states_.acquire();
  if (term != term_) co_return {};
  for (Copyable* state : states_) {
    if (auto adopted = co_await state->adopt(); !adopted) co_return adopted;
  }
  last_adopted_ = round;
  changed_.notify_all();
  co_return {};
}

Task<void> Copier::rest_until(Term term, Instant deadline) {
  while (term == term_ && last_awaited_ <= last_begun_ && co_await changed_.wait_until(deadline)) {
  }
}

}  // namespace ramjet::broker
