#include "store/offline/log_walk.h"

#include <algorithm>

#include "protocol/byte_reader.h"
#include "runtime/units.h"
#include "store/filler.h"
#include "store/framing.h"
#include "store/probe.h"
#include "store/record_check.h"

namespace ramjet::store::offline {
namespace {

using Place = std::optional<LogOffset>;

constexpr std::int64_t block_bytes = 1_MiB;
constexpr std::int64_t shortest_record = min_record_bytes;
constexpr std::int64_t blank_bytes = protocol::blank_bytes;

/// A record's size as its inner lengths have it, whatever its first two fields say. It is 0 unless
/// the body that they lead to matches its checksum.
std::size_t size_by_fields(std::string_view bytes) {
  protocol::ByteReader reader(bytes);
  reader.number<std::uint32_t>();
  const bool is_v2 = reader.number<std::uint32_t>() == protocol::record_magic_v2;
  const auto checksum = reader.number<std::uint32_t>();
  reader.bytes(24);  // Queue id, flag, queue offset and log offset.
  const auto flags = reader.number<std::int32_t>();
  for (const auto v6 : {protocol::sys_flag::born_host_v6, protocol::sys_flag::store_host_v6}) {
    reader.bytes((flags & v6) != 0 ? 28 : 16);  // A time and a host.
  }
  reader.bytes(12);  // Reconsume times and prepared offset.
  const std::string_view body = reader.sized_bytes<std::int32_t>();
  const auto topic = is_v2 ? reader.sized_bytes<std::int16_t>() : reader.sized_bytes<std::int8_t>();
  reader.sized_bytes<std::int16_t>();
  if (reader.overran() || topic.empty() || protocol::masked_crc(body) != checksum) return 0;
  return bytes.size() - reader.rest().size();
}

}  // namespace

LogWalk::LogWalk(const StoppedStore& store, const Survey& survey, QueueAudit& audit,
                 Observer& observer, Stretch unfinished)
    : store_(store),
      layout_(store.layout),
      last_run_(store.last_run),
      survey_(survey),
      audit_(audit),
      observer_(observer),
      unfinished_(unfinished),
      window_(store.disk, store.layout, block_bytes),
      position_(last_run_.log_start()),
      sure_end_(last_run_.synced_end) {}

Task<Result<void>> LogWalk::run() {
  if (auto weighed = co_await weigh_evidence(); !weighed) co_return weighed;
  for (;;) {
    show_progress(position_);
    const auto sight = co_await look_at(position_);
    if (!sight) co_return pass_on(sight);
    if (sight->is_blank) {
      position_ = layout_.segment_end(position_);
    } else if (sight->flaw.empty()) {
      position_ += std::ssize(sight->record->bytes);
      records_ += is_filler(*sight->record) ? 0 : 1;
      co_await audit_.take(*sight->record);
    } else {
      const auto end = co_await end_of_damage();
      if (!end) co_return pass_on(end);
      if (!end->has_value()) co_return co_await report_tail(*sight);
      if (auto told = co_await report_damage(**end, sight->flaw); !told) co_return told;
      position_ = **end;
    }
  }
}

Task<Result<void>> LogWalk::weigh_evidence() {
  const std::vector<LogOffset>& segments = last_run_.segments;
  const bool may_run_ahead = last_run_.rocketmq && !last_run_.stopped_cleanly;
  std::vector<LogOffset> witnesses;
  if (last_run_.rocketmq || last_run_.stopped_cleanly) witnesses = segments;

  // With no mark, the queues tell where the log ended, unless they point far from any segment.
  const LogOffset horizon = segments.empty() ? 0 : segments.back() + 2 * layout_.segment_size();
  for (const auto& [topic, queues] : survey_) {
    for (const auto& [index, queue] : queues) {
      if (!queue.last || !is_plausible(queue.last->entry)) continue;
      const auto& [place, size, tag_code] = queue.last->entry;
      witnesses.push_back(place);
      if (store_.size_is_a_guess && place > layout_.segment_end(segments.front()) - size) {
        co_return segment_size_is_unknown(layout_);
      }
      if (!last_run_.checkpoint && !may_run_ahead && place < horizon) {
        sure_end_ = std::max(sure_end_, place + size);
      }
    }
  }

  std::ranges::sort(witnesses, std::greater());
  for (const LogOffset place : witnesses) {
    if (place < sure_end_) break;
    const auto record = co_await probe_record(store_.disk, layout_, place);
    if (!record || !*record || !(*record)->is_sound) continue;
    witnessed_end_ = place + (*record)->size;
    break;
  }
  if (!may_run_ahead) sure_end_ = std::max(sure_end_, witnessed_end_);
  co_return {};
}

Task<Result<LogWalk::Sight>> LogWalk::look_at(LogOffset place) {
  const auto bytes = co_await window_.record_at(place);
  if (!bytes) co_return pass_on(bytes);
  const Prefix prefix = prefix_of(*bytes);
  const LogOffset size = prefix.size;

  Sight sight{.is_empty = prefix.is_zeros(), .flaw = window_.absence(place, blank_bytes)};
  if (!sight.flaw.empty()) co_return sight;
  if (prefix.is_blank() && place + size == layout_.segment_end(place)) {
    co_return Sight{.is_blank = true};
  }
  if (sight.is_empty) co_return Sight{.is_empty = true, .flaw = "there are zeros for records"};

  const auto record = protocol::parse_record(*bytes);
  if (record) sight.record = *record;
  if (prefix.is_record() && size <= std::ssize(*bytes)) sight.flaw = window_.absence(place, size);
  if (sight.flaw.empty()) sight.flaw = record ? flaw_of(*record, place) : record.error().message;
  if (sight.flaw.empty() && may_be_torn(*record) && looks_torn(*record)) {
    sight.flaw = "a record's properties are torn";
  }
  if (sight.flaw.empty()) sight.flaw = co_await audit_.flaw_in_order(*record);
  co_return sight;
}

bool LogWalk::may_be_torn(const protocol::RecordView& record) const {
  if (!last_run_.rocketmq) return record.log_offset >= last_run_.synced_end;
  return !last_run_.stopped_cleanly && record.store_time_ms >= last_run_.rocketmq->synced_time_ms;
}

/// For the flaw at the position. Yields nothing if it is the log's end instead.
Task<Result<Place>> LogWalk::end_of_damage() {
  const LogOffset segment_end = layout_.segment_end(position_);
  const bool was_synced = last_run_.rocketmq
                              ? last_run_.stopped_cleanly ||
                                    audit_.newest_time_ms() < last_run_.rocketmq->synced_time_ms
                              : last_run_.stopped_cleanly && !last_run_.checkpoint;
  const LogOffset sure_end = was_synced ? std::max(sure_end_, witnessed_end_) : sure_end_;
  const bool is_unfinished = unfinished_.start <= position_ && position_ < unfinished_.end;
  if (position_ >= sure_end && !was_synced && !is_unfinished) co_return std::nullopt;

  // The queues may skip offsets from here on.
  audit_.note_break(position_);
  LogOffset end = unfinished_.end;
  if (!is_unfinished && position_ < sure_end) {
    const LogOffset limit = std::min(sure_end, segment_end);
    const auto next = co_await next_sound_place(position_, limit);
    if (!next) co_return pass_on(next);
    end = next->value_or(limit);
  } else if (!is_unfinished) {
    // Only a later record can show that this is not the end. RocketMQ leaves older ones behind.
    const auto written = co_await written_end();
    if (!written) co_return pass_on(written);
    const auto next = co_await next_sound_place(position_, std::min(*written, segment_end));
    if (!next || !next->has_value()) co_return next;
    const auto sight = co_await look_at(**next);
    if (!sight) co_return pass_on(sight);
    if (!sight->flaw.empty() || sight->is_blank ||
        sight->record->store_time_ms < audit_.newest_time_ms()) {
      co_return std::nullopt;
    }
    end = **next;
  }
  end = std::max(end, position_ + shortest_record);
  co_return end + blank_bytes > segment_end ? segment_end : end;
}

/// The next record or blank after a flawed record. Yields nothing if none starts before `limit`.
Task<Result<Place>> LogWalk::next_sound_place(LogOffset place, LogOffset limit) {
  for (;;) {
    const auto next = co_await step_over(place);
    if (!next) co_return next;
    if (!next->has_value()) co_return co_await search(place + shortest_record, limit);
    place = **next;
    if (place >= limit) co_return std::nullopt;
    const auto sight = co_await look_at(place);
    if (!sight) co_return pass_on(sight);
    if (sight->flaw.empty()) co_return place;
  }
}

/// Where the flawed record itself says that it ends, if that can be believed.
Task<Result<Place>> LogWalk::step_over(LogOffset place) {
  auto bytes = co_await window_.record_at(place);
  if (!bytes) co_return pass_on(bytes);
  if (const auto record = protocol::parse_record(*bytes)) co_return place + record->bytes.size();
  const std::size_t declared_size = prefix_of(*bytes).size;

  bytes = co_await window_.at(place, max_record_bytes);
  if (!bytes) co_return pass_on(bytes);
  const std::size_t inner_size = size_by_fields(*bytes);
  if (inner_size > 0 && inner_size == declared_size) co_return place + inner_size;

  // One of the two is wrong. If a record follows both, the nearer passes over none.
  const auto room = static_cast<std::size_t>(layout_.segment_end(place) - place);
  for (const std::size_t size :
       {std::min(inner_size, declared_size), std::max(inner_size, declared_size)}) {
    if (size < min_record_bytes || size >= std::min(room, max_record_bytes)) continue;
    const LogOffset end = place + static_cast<LogOffset>(size);
    const auto after = co_await look_at(end);
    if (!after) co_return pass_on(after);
    if (after->flaw.empty() || end == sure_end_) co_return end;
  }
  co_return std::nullopt;
}

/// Looks for a record's magic number in bytes whose framing is lost.
Task<Result<Place>> LogWalk::search(LogOffset from, LogOffset limit) {
  // Both kinds of record have these after their size.
  constexpr std::string_view magic_start = "\xDA\xA3\x20";
  constexpr std::size_t magic_position = sizeof(std::uint32_t);
  for (LogOffset place = from; place + shortest_record <= limit;) {
    show_progress(place);
    const auto bytes = co_await window_.at(place, min_record_bytes);
    if (!bytes) co_return pass_on(bytes);
    const std::size_t magic = bytes->find(magic_start, magic_position);
    if (magic != magic_position) {
      const std::size_t unseen = std::min(magic, bytes->size() - magic_start.size() + 1);
      place += static_cast<LogOffset>(unseen - magic_position);
      continue;
    }
    if (has_own_offset(bytes->data(), place)) {
      const auto whole = co_await window_.record_at(place);
      if (!whole) co_return pass_on(whole);
      const auto record = protocol::parse_record(*whole);
      if (record && flaw_of(*record, place).empty() && co_await audit_.is_credible(*record)) {
        co_return place;
      }
    }
    ++place;
  }
  co_return std::nullopt;
}

Task<Result<void>> LogWalk::report_damage(LogOffset end, std::string cause) {
  Stretch stretch{position_, end, audit_.newest_time_ms()};
  audit_.note_damage(position_);
  if (stretch.store_time_ms == 0) {
    const auto next = co_await look_at(end);
    if (!next) co_return pass_on(next);
    if (next->record && next->flaw.empty()) stretch.store_time_ms = next->record->store_time_ms;
  }
  observer_.found({.kind = Finding::Kind::damage,
                   .remedy = Remedy::repair,
                   .file = layout_.segment_file(position_),
                   .stretch = stretch,
                   .cause = std::move(cause)});
  co_return {};
}

Task<Result<void>> LogWalk::report_tail(const Sight& sight) {
  if (sight.is_empty && last_run_.stopped_cleanly && last_run_.checkpoint) co_return {};
  const auto end = co_await written_end();
  if (!end) co_return pass_on(end);
  if (*end <= position_) co_return {};
  observer_.found({.kind = Finding::Kind::torn_tail,
                   .remedy = Remedy::start,
                   .file = layout_.segment_file(position_),
                   .stretch = Stretch{position_, *end},
                   .cause = sight.flaw});
  co_return {};
}

/// After the log's last byte that is not zero, or else the position.
Task<Result<LogOffset>> LogWalk::written_end() {
  LogWindow window(store_.disk, layout_, 0);
  const std::vector<LogOffset>& segments = last_run_.segments;
  for (auto start = segments.rbegin(); start != segments.rend() && !written_end_; ++start) {
    const LogOffset first = std::max(*start, position_);
    for (LogOffset stop = layout_.segment_end(*start); stop > first && !written_end_;) {
      const LogOffset from = std::max(first, stop - block_bytes);
      const auto bytes = co_await window.at(from, stop - from);
      if (!bytes) co_return pass_on(bytes);
      if (!is_all_zeros(*bytes)) written_end_ = from + bytes->find_last_not_of('\0') + 1;
      stop = from;
    }
  }
  written_end_ = written_end_.value_or(position_);
  co_return *written_end_;
}

void LogWalk::show_progress(LogOffset place) {
  if (place < next_progress_) return;
  next_progress_ = place + block_bytes;
  const LogOffset start = last_run_.log_start();
  observer_.advanced(place - start, std::max({place, sure_end_, witnessed_end_}) - start);
}

}  // namespace ramjet::store::offline
