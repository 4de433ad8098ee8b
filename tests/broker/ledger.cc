#include "tests/broker/ledger.h"

#include <doctest/doctest.h>

namespace ramjet::test {

using namespace protocol;

std::size_t Ledger::issue(std::size_t size) {
  const std::size_t number = bodies_.size();
  bodies_.push_back(fmt::format("{} {}", number, noise(size, number)));
  return number;
}

void Ledger::promise(std::int32_t queue_id, std::int64_t offset, std::size_t number) {
  const auto place = promised_.at(queue_id).emplace(offset, number).first;
  if (place->second != number) {
    FAIL("offset ", offset, " of queue ", queue_id, " is both ", place->second, " and ", number);
  }
}

std::size_t Ledger::promises() const {
  std::size_t count = 0;
  for (const auto& queue : promised_) count += queue.size();
  return count;
}

void Ledger::audit(Peer& consumer) {
  std::set<std::size_t> seen;
  for (std::int32_t queue_id = 0; queue_id < queue_count; ++queue_id) {
    CAPTURE(queue_id);
    const std::int64_t end = consumer.max_offset(queue_id);
    for (std::int64_t offset = 0; offset < end;) {
      const Pulled pulled = consumer.pull(consumer.from(offset, queue_id));
      REQUIRE_FALSE(pulled.records.empty());
      for (const RecordView& record : pulled.records) {
        const std::size_t number = std::stoul(std::string(record.body.substr(0, 10)));
        REQUIRE(record.queue_offset == offset);
        REQUIRE((record.body == body(number)));
        REQUIRE(seen.insert(number).second);
        REQUIRE_FALSE(lost_.contains(number));
        promise(queue_id, offset++, number);
      }
    }
    REQUIRE(std::ssize(promised_.at(queue_id)) == end);
    audited_ends_.at(queue_id) = end;
  }
}

std::size_t Ledger::write_off_losses(Peer& consumer) {
  const std::size_t lost_before = lost_.size();
  for (std::int32_t queue_id = 0; queue_id < queue_count; ++queue_id) {
    const std::int64_t end = consumer.max_offset(queue_id);
    REQUIRE(end >= audited_ends_.at(queue_id));
    auto& queue = promised_.at(queue_id);
    for (auto gone = queue.lower_bound(end); gone != queue.end(); gone = queue.erase(gone)) {
      lost_.insert(gone->second);
    }
  }
  return lost_.size() - lost_before;
}

void Producer::send(std::mt19937& random) {
  const std::size_t count = random() % 4 == 0 ? 2 + random() % 10 : 1;
  const std::size_t largest = count == 1 && random() % 20 == 0 ? 200_KiB : 4_KiB;
  std::vector<std::size_t> numbers;
  Strings bodies;
  while (numbers.size() < count) {
    numbers.push_back(ledger_.issue(random() % largest));
    bodies.push_back(ledger_.body(numbers.back()));
  }
  const std::string body = count > 1 ? batch_of(bodies) : bodies.front();
  SendRequest request =
      peer_.message(body, static_cast<std::int32_t>(random() % Ledger::queue_count));
  request.batch = count > 1;
  unanswered_[peer_.start(request)] = std::move(numbers);
}

bool Producer::take_reply() {
  if (unanswered_.empty()) return false;
  const auto reply = peer_.next_reply();
  if (!reply) return false;
  const auto sent = unanswered_.extract(reply->frame().header.opaque);
  REQUIRE_FALSE(sent.empty());
  if (reply->code() == Code::service_not_available) {
    refusal_ = reply->frame().header.remark;
    return true;
  }
  const Receipt receipt(*reply);
  std::int64_t offset = receipt.queue_offset;
  for (const std::size_t number : sent.mapped()) {
    ledger_.promise(receipt.queue_id, offset++, number);
  }
  return true;
}

void Producer::take_all_replies() {
  while (take_reply()) {
  }
}

std::string Producer::wait_for_refusal() {
  while (refusal_.empty()) REQUIRE(take_reply());
  return refusal_;
}

std::vector<Producer> produce(const Node& node, Ledger& ledger, std::mt19937& random,
                              std::size_t sends, std::size_t window) {
  std::vector<Producer> producers;
  for (int i = 0; i < 3; ++i) producers.emplace_back(node.broker_port, ledger);
  for (std::size_t i = 0; i < sends; ++i) {
    Producer& producer = producers[i % producers.size()];
    if (producer.unanswered() == window) REQUIRE(producer.take_reply());
    producer.send(random);
  }
  return producers;
}

}  // namespace ramjet::test
