#include "bench/send_frames.h"

#include <algorithm>
#include <random>
#include <string>

#include "bench/stamp.h"
#include "protocol/batch.h"
#include "protocol/codec.h"
#include "protocol/messages/send.h"
#include "protocol/names.h"
#include "protocol/properties.h"
#include "protocol/record.h"

namespace ramjet::bench {
namespace {

using namespace protocol;

constexpr std::string_view key_placeholder = "SSSSSSSSSSSSSSSS";
constexpr std::int64_t time_placeholder = 9'999'999'999'999;
constexpr std::size_t time_digits = 13;
constexpr std::size_t opaque_digits = 6;
static_assert(SendFrames::first_opaque + Workload::max_window < 1'000'000);

/// After the code, the language and the version.
constexpr std::size_t binary_opaque_at = frame_prefix_bytes + 2 + 1 + 2;

/// Adds the fields that the Java client sends and a broker has no use for.
struct JavaSendRequest : SendRequest {
  bool unit_mode = false;
  std::string_view broker_name = "broker-a";

  static constexpr auto fields() {
    using Self = JavaSendRequest;
    return std::tuple_cat(SendRequest::fields(),
                          std::tuple{defaulted("unitMode", &Self::unit_mode, "k"),
                                     defaulted("bname", &Self::broker_name, "n")});
  }
};

template <unsigned base>
void write_digits(char* destination, std::size_t digits, std::uint64_t value) {
  for (; digits > 0; value /= base) destination[--digits] = "0123456789ABCDEF"[value % base];
}

std::string properties_for(std::uint64_t run, bool tagged) {
  std::string properties;
  append_property(properties, property::unique_key, fmt::format("{:016X}{}", run, key_placeholder));
  append_property(properties, property::wait, "true");
  if (tagged) append_property(properties, property::tags, "TagA");
  return properties;
}

}  // namespace

/// Random, so that a file system that compresses gains little.
std::string unstamped_body(std::size_t size) {
  std::string bytes(size, '\0');
  std::ranges::generate(
      bytes, [random = std::minstd_rand()]() mutable { return static_cast<char>(random() >> 8U); });
  return bytes;
}

SendFrames::SendFrames(const Workload& workload, std::uint64_t run, std::uint8_t source)
    : workload_(workload), run_(run), next_key_(std::uint64_t{source} << 56U), random_(source) {
  const std::string body = unstamped_body(workload.size);
  if (workload.batch == 1) {
    body_.append(body);
  } else {
    const std::string properties = properties_for(run, true);
    for (unsigned entry = 0; entry < workload.batch; ++entry) {
      append_batch_entry(body_, {.body = body, .properties = properties});
    }
    const BatchEntry first = *Batch::Iterator(body_.view());
    stamp_at_ = first.body.data() - body_.data();
    entry_key_at_ = first.properties.data() - body_.data() + properties.find(key_placeholder);
  }
  for (std::int32_t queue = 0; queue < workload.queues; ++queue) {
    heads_.push_back(encode_head(queue));
  }
}

SendFrames::Head SendFrames::encode_head(std::int32_t queue) const {
  const bool batch = workload_.batch > 1;
  const std::string any_time = std::to_string(time_placeholder);
  std::string properties = properties_for(run_, !batch);
  if (workload_.has_timers()) append_property(properties, property::timer_deliver_ms, any_time);
  if (workload_.transactions) {
    append_property(properties, property::transaction_prepared, "true");
    append_property(properties, property::producer_group, producer_group);
  }
  const JavaSendRequest request{
      {.producer_group = producer_group,
       .topic = workload_.topic,
       .default_topic = auto_create_topic,
       .queue_id = queue,
       .sys_flag = workload_.transactions ? sys_flag::transaction_prepared : 0,
       .born_time_ms = time_placeholder,
       .properties = properties,
       .batch = batch}};
  const RequestCode code = batch ? RequestCode::send_batch_message : RequestCode::send_message_v2;
  Head head;
  encode_request(head.bytes, workload_.encoding, first_opaque, false, request, code);
  // All heads share one body, which the frame's length must take in.
  const auto length = load_big_endian<std::uint32_t>(head.bytes.data());
  store_big_endian(head.bytes.data(), static_cast<std::uint32_t>(length + body_.size()));

  // Each search starts on the far side from the topic, whose name could hold anything.
  const std::string_view text = head.bytes.view();
  head.opaque_at = workload_.encoding == Encoding::json
                       ? text.find(std::to_string(first_opaque), frame_prefix_bytes)
                       : binary_opaque_at;
  head.born_time_at = text.rfind(any_time, text.rfind("UNIQ_KEY"));
  head.timer_at = text.rfind(any_time);
  head.key_at = text.rfind(key_placeholder);
  return head;
}

void SendFrames::append(Buffer& out, const Send& send) {
  const Head& head = heads_[send.queue];
  char* const frame = out.extend(head.bytes.size() + body_.size());
  char* const body = std::copy_n(head.bytes.data(), head.bytes.size(), frame);
  char* const end = std::copy_n(body_.data(), body_.size(), body);

  if (workload_.encoding == Encoding::json) {
    write_digits<10>(frame + head.opaque_at, opaque_digits, send.opaque);
  } else {
    store_big_endian(frame + head.opaque_at, send.opaque);
  }
  write_digits<10>(frame + head.born_time_at, time_digits, wall_clock_.ms_at(send.due));
  write_key(frame + head.key_at);

  const Stamp stamp{
      run_, workload_.has_timers() ? write_timer(frame + head.timer_at, send.due) : send.due};
  if (workload_.batch == 1) {
    note_key_at(frame + head.key_at);
    return stamp.write_to(body);
  }
  const std::size_t entry_bytes = body_.size() / workload_.batch;
  for (char* entry = body; entry != end; entry += entry_bytes) {
    stamp.write_to(entry + stamp_at_);
    write_key(entry + entry_key_at_);
    note_key_at(entry + entry_key_at_);
  }
}

void SendFrames::write_key(char* destination) {
  write_digits<16>(destination, key_placeholder.size(), next_key_++);
}

/// The run's number comes before the part that changes, and is as long.
void SendFrames::note_key_at(const char* key) {
  if (workload_.verify)
    fingerprint_.add({key - key_placeholder.size(), 2 * key_placeholder.size()});
}

Instant SendFrames::write_timer(char* destination, Instant send_due) {
  std::int64_t due_ms =
      workload_.delay ? wall_clock_.ms_at(send_due + *workload_.delay) : *workload_.due_at_ms;
  if (workload_.spread > 0s) {
    due_ms += std::uniform_int_distribution<std::int64_t>(0, workload_.spread / 1ms)(random_);
  }
  write_digits<10>(destination, time_digits, due_ms);
  return wall_clock_.instant_at(due_ms);
}

}  // namespace ramjet::bench
