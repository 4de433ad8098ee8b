#include "broker/traffic/meter.h"

namespace ramjet::broker {

Meter::Meter(CatalogView& catalog) : catalog_(catalog) {
  catalog.on_topic_put([this](store::TopicId topic) { counted_.intakes.try_emplace(topic); });
  catalog.on_topic_deleted([this](store::TopicId topic) {
    counted_.intakes.erase(topic);
    counted_.outflows.erase(topic);
  });
}

void Meter::count_send(store::TopicId topic, std::int64_t messages, std::int64_t bytes) {
  counted_.in += {messages, bytes, 1};
  const auto found = counted_.intakes.find(topic);
  if (found == counted_.intakes.end()) return;
  Intake& intake = found->second;
  intake.messages += messages;
  intake.bytes += bytes;
  intake.sizes.add(messages > 1 ? bytes / messages : bytes);
}

void Meter::count_pull(store::TopicId topic, std::string_view group, std::int64_t messages,
                       std::int64_t bytes) {
  counted_.out += {messages, bytes, 1};
  if (Outflow* outflow = outflow_of(topic, group)) outflow->pulled += {messages, bytes, 1};
}

void Meter::count_failure(std::string_view topic, std::string_view group, bool is_dead) {
  const Topic* found = catalog_.find_topic(topic);
  if (found == nullptr) return;
  Outflow& outflow = *outflow_of(found->id, group);
  ++(is_dead ? outflow.dead_letters : outflow.retries);
}

void Meter::add_to(Traffic* sum) {
  sum->in += counted_.in;
  sum->out += counted_.out;
  sum->empty_pulls += counted_.empty_pulls;
  for (const auto& [topic, intake] : counted_.intakes) {
    if (intake.messages == 0) continue;
    Intake& all = sum->intakes[topic];
    all.messages += intake.messages;
    all.bytes += intake.bytes;
    all.sizes += intake.sizes;
  }
  for (auto& [topic, groups] : counted_.outflows) {
    std::erase_if(groups, [this](const auto& one) { return !catalog_.find_group(one.first); });
    for (const auto& [group, outflow] : groups) {
      Outflow& all = sum->outflows[topic][group];
      all.pulled += outflow.pulled;
      all.retries += outflow.retries;
      all.dead_letters += outflow.dead_letters;
    }
  }
}

/// Null if the topic has been deleted.
Outflow* Meter::outflow_of(store::TopicId topic, std::string_view group) {
  if (!counted_.intakes.contains(topic)) return nullptr;
  auto& groups = counted_.outflows[topic];
  const auto found = groups.find(group);
  return found != groups.end() ? &found->second : &groups[std::string(group)];
}

}  // namespace ramjet::broker
