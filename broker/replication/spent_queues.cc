#include "broker/replication/spent_queues.h"

#include <algorithm>

#include "protocol/byte_reader.h"
#include "runtime/cross_core.h"
#include "store/replicated_log.h"

namespace ramjet::broker {
namespace {

constexpr std::size_t page_bytes = 4_MiB;

}  // namespace

Task<Result<protocol::BodyResponse>> SpentQueues::handle(protocol::GetSpentQueuesRequest request) {
  const auto key_of = [](const store::SpentQueue& queue) {
    return std::tie(queue.topic, queue.index);
  };
  auto spent = co_await call_on(store::writer_core(), store_.replicated_log(),
                                &store::ReplicatedLog::spent_queues);
  std::erase_if(spent, [&](const store::SpentQueue& queue) {
    return key_of(queue) <= std::tie(request.after_topic, request.after_index);
  });
  std::ranges::sort(spent, {}, key_of);

  Buffer page;
  for (const auto& [topic, index, end] : spent) {
    if (page.size() >= page_bytes) break;
    page.append_big_endian(static_cast<std::int16_t>(topic.size()));
    page.append(topic);
    page.append_big_endian(index);
    page.append_big_endian(end);
  }
  co_return protocol::BodyResponse{std::string(page.view())};
}

Task<Result<void>> SpentQueues::fetch(const Source& master) {
  fetched_.clear();
  if (!master.is_ramjet || !master.is_new || store_.log_start() == 0) co_return {};
  for (protocol::GetSpentQueuesRequest request;;) {
    const auto page = co_await master.connection.call(request, Source::call_timeout);
    if (!page) co_return pass_on(page);
    protocol::ByteReader reader(page->body);
    while (!reader.rest().empty() && !reader.overran()) {
      fetched_.push_back({std::string(reader.sized_bytes<std::int16_t>()),
                          reader.number<std::int32_t>(), reader.number<store::QueueOffset>()});
    }
    if (reader.overran()) co_return fail(std::errc::bad_message, "its list of queues is cut short");
    if (page->body.size() < page_bytes) co_return {};
    request = {fetched_.back().topic, fetched_.back().index};
  }
}

Task<Result<void>> SpentQueues::adopt() {
  if (fetched_.empty()) co_return {};
  co_return co_await call_on(store::writer_core(), store_.replicated_log(),
                             &store::ReplicatedLog::adopt, std::exchange(fetched_, {}));
}

}  // namespace ramjet::broker
