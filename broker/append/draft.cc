#include "broker/append/draft.h"

#include <algorithm>

#include "broker/append/outcome.h"
#include "protocol/codes.h"
#include "protocol/names.h"
#include "protocol/properties.h"
#include "protocol/text.h"

namespace ramjet::broker {
namespace {

namespace property = protocol::property;

/// More than a release, a commit or a check adds to a held message's topic and properties.
constexpr std::size_t room_to_grow_bytes = 384;

}  // namespace

protocol::Host host_of(const protocol::HostView& host) {
  const bool is_ipv4 = host.address.size() == sizeof(std::uint32_t);
  return {is_ipv4 ? load_big_endian<std::uint32_t>(host.address.data()) : 0, host.port};
}

Draft::Draft(const protocol::NewRecord& its_record, store::TopicId topic,
             std::string_view properties)
    : record(its_record), topic_(topic) {
  properties_.reserve(properties.size() + room_to_grow_bytes);
  properties_.append(properties).append(protocol::missing_separator(properties));
}

Draft Draft::copy_of(const protocol::RecordView& original, protocol::Host store_host) {
  return {{.flag = original.flag,
           .sys_flag = original.sys_flag & ~protocol::sys_flag::transaction_mask,
           .born_time_ms = original.born_time_ms,
           .born_host = host_of(original.born_host),
           .store_host = store_host,
           .reconsume_times = original.reconsume_times,
           .body = original.body},
          {},
          original.properties};
}

std::string_view Draft::find(std::string_view name) const {
  return protocol::Properties(properties_).find(name);
}

void Draft::set(std::string_view name, std::string_view value) {
  remove({name});
  protocol::append_property(properties_, name, value);
}

void Draft::remove(std::initializer_list<std::string_view> names) {
  const auto may_have = [this](std::string_view name) {
    return properties_.find(name) != std::string::npos;
  };
  if (std::ranges::none_of(names, may_have)) return;
  std::string kept;
  kept.reserve(properties_.capacity());
  for (const auto [name, value] : protocol::Properties(properties_)) {
    if (std::ranges::count(names, name) == 0) protocol::append_property(kept, name, value);
  }
  properties_ = std::move(kept);
}

void Draft::annotate(std::string_view name, std::string_view value) {
  if (properties_.size() + name.size() + value.size() + 2 <= protocol::max_properties_bytes) {
    set(name, value);
  }
}

void Draft::set_due_time(std::int64_t due_ms) {
  annotate(property::timer_due_ms, due_ms);
  annotate(exact_timer_property, 1);
}

void Draft::move_to(std::string_view topic_name, store::QueueId queue) {
  record.topic = topic_name;
  record.queue_id = queue.index;
  topic_ = queue.topic;
}

void Draft::hold_in(const CatalogView& catalog, std::string_view internal_topic,
                    std::int32_t index) {
  set(property::real_topic, record.topic);
  set(property::real_queue_id, record.queue_id);
  move_to(internal_topic, {catalog.find_topic(internal_topic)->id, index});
}

bool Draft::return_to_its_topic(const CatalogView& catalog, const protocol::RecordView& held) {
  const protocol::Properties properties(held.properties);
  const std::string_view name = properties.find(property::real_topic);
  const Topic* topic = catalog.find_topic(name);
  if (topic == nullptr) return false;
  if (topic->is_internal && !name.starts_with(protocol::revive_topic_prefix)) return false;
  // The topic may have lost queues meanwhile, and nobody would read one of those.
  const auto index =
      protocol::parse_integer<std::uint16_t>(properties.find(property::real_queue_id));
  const std::int32_t queues =
      std::max({1, topic->config->read_queues, topic->config->write_queues});
  move_to(name, {topic->id, index.value_or(0) % queues});
  return true;
}

Result<void> Draft::check_size(const store::Layout& layout) const {
  constexpr std::size_t max_properties_bytes = protocol::max_properties_bytes - room_to_grow_bytes;
  if (properties_.size() > max_properties_bytes) {
    return fail(protocol::ResponseCode::message_illegal,
                "the properties take {} bytes, and for this kind of message the limit is {}",
                properties_.size(), max_properties_bytes);
  }
  if (std::cmp_greater(size() + room_to_grow_bytes, layout.segment_size()))
    return larger_than_segment(size());
  return {};
}

protocol::NewRecord Draft::whole(const std::string_view& properties) const {
  protocol::NewRecord all = record;
  all.properties = {&properties, 1};
  return all;
}

std::size_t Draft::size() const { return record_size(whole(properties_)); }

void Draft::add_to(store::AppendBatch& batch) const {
  batch.add(whole(properties_), store::tag_code_of(record.topic, properties_));
}

Buffer Draft::encode() const {
  Buffer bytes;
  encode_record(bytes.extend(size()), whole(properties_));
  return bytes;
}

Task<Result<store::AppendBatch::Run>> Draft::append_to(store::Store& store) const {
  store::AppendBatch batch;
  batch.may_be_dismissed = may_be_dismissed;
  batch.begin_run(queue());
  add_to(batch);
  if (const auto stored = co_await append_all(store, batch); !stored) co_return pass_on(stored);
  co_return batch.runs().front();
}

}  // namespace ramjet::broker
