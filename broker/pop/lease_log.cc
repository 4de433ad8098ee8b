#include "broker/pop/lease_log.h"

#include <algorithm>

#include "broker/append/draft.h"
#include "broker/append/held_records.h"
#include "broker/append/outcome.h"
#include "protocol/bodies/json_reader.h"
#include "protocol/bodies/json_writer.h"
#include "protocol/properties.h"
#include "store/holding.h"

namespace ramjet::broker::pop {
namespace {

namespace property = protocol::property;
using protocol::JsonValue;
using protocol::JsonWriter;

constexpr std::string_view notes_topic = "rmq_sys_ramjet_leases";
constexpr std::string_view checkpoint_tag = "ck";
constexpr auto kind_names =
    std::to_array<std::string_view>({"began", "logged", "released", "round", "rewound"});

/// Acknowledgements are due at the expiry. RocketMQ needs the checkpoint in an earlier second.
constexpr std::int64_t checkpoint_lead_ms = 2000;

void write_place(JsonWriter& json, const Key& key, const Lease& lease) {
  json.member("c", key.group);
  json.member("t", key.topic);
  json.member("q", key.queue.index);
  json.member("so", lease.start);
  json.member("pt", lease.pop_ms);
}

void read_place(const JsonValue& json, Key& key, Lease& lease) {
  json["c"].required().read(key.group);
  json["t"].required().read(key.topic);
  json["q"].read(key.queue.index);
  json["so"].read(lease.start);
  json["pt"].read(lease.pop_ms);
}

void write_extent(JsonWriter& json, const Lease& lease) {
  json.member("it", lease.invisible_ms);
  json.member("n", lease.offsets.size());
  json.key("d").array([&] {
    for (const store::QueueOffset offset : lease.offsets) json.value(offset - lease.start);
  });
}

/// An old checkpoint has a count, and no distances. The bits are for those already acknowledged.
void read_extent(const JsonValue& json, Lease& lease) {
  constexpr std::int32_t most = 32;
  std::vector<std::int32_t> distances;
  std::int32_t count = 0;
  std::int32_t bits = 0;
  json["it"].read(lease.invisible_ms);
  json["d"].read(distances);
  json["n"].read(count);
  json["bm"].read(bits);
  for (std::int32_t i = 0; i < std::min(count, most); ++i) {
    if ((bits >> i & 1) != 0) continue;
    lease.offsets.push_back(lease.start + (i < std::ssize(distances) ? distances[i] : i));
  }
}

Result<Note> parse_note(const protocol::RecordView& record) {
  Note note{.time_ms = record.store_time_ms, .log_offset = record.log_offset};
  const auto read = [&](const JsonValue& json) {
    json["kind"].required().read_enum(note.kind, kind_names);
    read_place(json, note.key, note.lease);
    read_extent(json, note.lease);
    note.round.pop_ms = note.lease.pop_ms;
    json["attempt"].read(note.round.attempt_id);
    for (const JsonValue& item : json["turns"].items()) {
      Round::Turn& turn = note.round.turns.emplace_back();
      item["offset"].read(turn.offset);
      item["expiry"].read(turn.expiry_ms);
      item["repeats"].read(turn.repeats);
      item["acknowledged"].read(turn.is_acknowledged);
    }
  };
  return protocol::read_json("note", record.body, protocol::max_json_values, read).map([&] {
    return std::move(note);
  });
}

}  // namespace

Result<Checkpoint> parse_checkpoint(const protocol::RecordView& record) {
  const std::string_view tag = protocol::Properties(record.properties).find(property::tags);
  Checkpoint checkpoint{.is_acknowledgement = tag != checkpoint_tag};
  Lease& lease = checkpoint.lease;
  const auto read = [&](const JsonValue& json) {
    read_place(json, checkpoint.key, lease);
    if (tag == checkpoint_tag) {
      read_extent(json, lease);
      json["sp"].read(lease.is_suspended);
    } else if (json["aol"].present()) {
      for (const JsonValue& offset : json["aol"].items()) offset.read(lease.offsets.emplace_back());
    } else {
      json["ao"].required().read(lease.offsets.emplace_back());
    }
  };
  return protocol::read_json("checkpoint", record.body, protocol::max_json_values, read).map([&] {
    return std::move(checkpoint);
  });
}

void LeaseLog::Batch::add_checkpoint(const Key& key, const Lease& lease) {
  const std::string body = protocol::write_object([&](JsonWriter& json) {
    write_place(json, key, lease);
    write_extent(json, lease);
    json.member("bm", 0);
    json.member("bn", log_.options_.name);
    json.member("sp", lease.is_suspended);
  });
  add_timer(lease, checkpoint_tag, body, lease.expiry_ms() - checkpoint_lead_ms);
}

void LeaseLog::Batch::add_acknowledgement(const Key& key, const Lease& lease) {
  const bool is_one = lease.offsets.size() == 1;
  const std::string body = protocol::write_object([&](JsonWriter& json) {
    write_place(json, key, lease);
    json.member("bn", log_.options_.name);
    if (is_one) return json.member("ao", lease.offsets.front());
    json.member("aol", std::vector(lease.offsets.begin(), lease.offsets.end()));
  });
  add_timer(lease, is_one ? "ack" : "bAck", body, lease.expiry_ms());
}

void LeaseLog::Batch::add(const Note& note) {
  Lease lease = note.lease;
  if (note.kind == Note::Kind::round) lease.pop_ms = note.round.pop_ms;
  const std::string body = protocol::write_object([&](JsonWriter& json) {
    json.member("kind", kind_names.at(static_cast<std::size_t>(note.kind)));
    write_place(json, note.key, lease);
    if (!lease.offsets.empty()) write_extent(json, lease);
    if (note.kind != Note::Kind::round) return;
    json.member("attempt", note.round.attempt_id);
    json.key("turns").array([&] {
      for (const Round::Turn& turn : note.round.turns) {
        json.object([&] {
          json.member("offset", turn.offset);
          json.member("expiry", turn.expiry_ms);
          json.member("repeats", turn.repeats);
          json.member("acknowledged", turn.is_acknowledged);
        });
      }
    });
  });
  batch_.begin_run(log_.notes_);
  batch_.add(log_.record_in(notes_topic, body), 0);
}

void LeaseLog::Batch::add_timer(const Lease& lease, std::string_view tag, const std::string& body,
                                std::int64_t due_ms) {
  Draft timer(log_.record_in(log_.revive_topic_, body), {}, "");
  // A time that is past would take the slot of one to come, in a RocketMQ slave's wheel.
  due_ms = std::max(due_ms, timer.record.born_time_ms);
  timer.record.queue_id = std::abs(lease.revive_queue % revive_queues);
  timer.set(property::tags, tag);
  timer.set(property::timer_deliver_ms, due_ms);
  timer.set_due_time(due_ms);
  timer.hold_in(log_.catalog_.view(), store::timer_topic);
  batch_.begin_run(timer.queue());
  timer.add_to(batch_);
}

Task<Result<void>> LeaseLog::Batch::write() {
  if (batch_.runs().empty()) co_return {};
  co_return co_await append_all(log_.store_, batch_);
}

Task<void> LeaseLog::open() {
  notes_ = {(co_await store_.open_topics({std::string(notes_topic)})).front(), 0};
}

Result<void> LeaseLog::check_usable() const {
  if (catalog_.view().find_topic(revive_topic_) != nullptr) return {};
  return fail(protocol::ResponseCode::system_error,
              "POP needs the topic {}, which is no valid name: give broker.cluster a shorter "
              "one, with no dots",
              revive_topic_);
}

Task<Result<std::vector<Note>>> LeaseLog::notes_since(std::int64_t time_ms) const {
  std::vector<Note> notes;
  auto [first, end] = co_await store_.range_of(notes_);
  while (end > first && (notes.empty() || notes.back().time_ms >= time_ms)) {
    const store::QueueOffset start = std::max<std::int64_t>(first, end - HeldRecords::max_count);
    const auto entries = co_await store_.entries_of(notes_, start, end - start);
    if (!entries) co_return pass_on(entries);
    HeldRecords step;
    for (auto entry = entries->rbegin(); entry != entries->rend(); ++entry) {
      if (!entry->is_void()) step.add(entry->log_offset, entry->size);
    }
    if (const auto read = co_await step.read(store_); !read) co_return pass_on(read);
    for (const auto& record : step.records()) {
      if (auto note = record.and_then(parse_note)) notes.push_back(std::move(*note));
    }
    end = start;
  }
  std::erase_if(notes, [&](const Note& note) { return note.time_ms < time_ms; });
  std::ranges::reverse(notes);
  co_return notes;
}

protocol::NewRecord LeaseLog::record_in(std::string_view topic, std::string_view body) const {
  return {.topic = topic,
          .born_time_ms = wall_time_ms(),
          .born_host = store_host_,
          .store_host = store_host_,
          .body = body};
}

}  // namespace ramjet::broker::pop
