#include "broker/append/record_finder.h"

#include "store/framing.h"

namespace ramjet::broker {
namespace {

Failure no_record_at(store::LogOffset offset) {
  return fail(protocol::ResponseCode::system_error, "no message starts at log offset {}", offset);
}

Task<Result<Buffer>> read_log(store::Store& store, store::LogOffset offset, std::int32_t size) {
  const std::int64_t room =
      std::min(store.confirmed_end(), store.layout().segment_end(offset)) - offset;
  if (size <= 0 || size > room || std::cmp_greater(size, store::max_record_bytes))
    co_return no_record_at(offset);
  const store::QueueEntry extent{offset, size};
  co_return co_await store.reader(this_core()).read({&extent, 1});
}

}  // namespace

Task<Result<FoundRecord>> find_record(store::Store& store, const CatalogView& catalog,
                                      const protocol::Caller* caller, store::LogOffset offset) {
  if (offset < store.log_start() || offset >= store.confirmed_end()) co_return no_record_at(offset);
  const auto head = co_await read_log(store, offset, protocol::record_head_bytes);
  if (!head) co_return pass_on(head);
  const auto size = load_big_endian<std::int32_t>(head->data());
  const auto magic = load_big_endian<std::uint32_t>(head->data() + sizeof size);
  if (magic != protocol::record_magic_v1 && magic != protocol::record_magic_v2)
    co_return no_record_at(offset);

  Semaphore::Permit reservation;
  if (caller != nullptr)
    reservation = co_await caller->connection().reserve_body_bytes(std::max(size, 0));
  auto bytes = co_await read_log(store, offset, size);
  if (!bytes) co_return pass_on(bytes);
  const auto record = protocol::parse_record(bytes->view());
  const Topic* topic = record ? catalog.find_topic(record->topic) : nullptr;
  if (topic == nullptr) co_return no_record_at(offset);

  const auto entries =
      co_await store.entries_of({topic->id, record->queue_id}, record->queue_offset, 1);
  if (!entries) co_return pass_on(entries);
  if (entries->empty() || entries->front().log_offset != offset) co_return no_record_at(offset);
  const auto sound = store::check_record(store.layout(), bytes->view(), entries->front());
  if (!sound) co_return pass_on(sound);
  if (caller != nullptr) {
    if (const auto cleared = check(caller->clearance(), *record); !cleared)
      co_return pass_on(cleared);
  }
  co_return FoundRecord{std::move(*bytes), *record, std::move(reservation)};
}

}  // namespace ramjet::broker
