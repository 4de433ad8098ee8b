#include "broker/filter/sql_parser.h"
#include "protocol/batch.h"
#include "protocol/codes.h"
#include "protocol/properties.h"
#include "protocol/record.h"
#include "tests/fuzz/target.h"
#include "tests/support/samples.h"

namespace ramjet::fuzz {
namespace {

using namespace protocol;

/// Written again one by one, the properties are the same, and one more can always follow them.
void check_properties(std::string_view text) {
  const auto rewrite = [](std::string_view from) {
    std::string to;
    for (const auto [name, value] : Properties(from)) {
      RAMJET_ASSERT(!value.empty() && lies_in(name, from) && lies_in(value, from));
      append_property(to, name, value);
    }
    return to;
  };
  std::string longer(text);
  append_property(longer, "last", "one");
  RAMJET_ASSERT(Properties(longer).find("last") == "one");
  RAMJET_ASSERT(rewrite(longer) == rewrite(rewrite(text)) + "last\1one\2");
}

void check_batch(std::string_view body) {
  const auto parsed = Batch::parse(body);
  if (!parsed) return RAMJET_ASSERT(parsed.error().code == ResponseCode::message_illegal);
  RAMJET_ASSERT(!Batch::parse(body.substr(0, body.size() - 1)));
  constexpr std::size_t unread_bytes = 12;
  std::size_t count = 0;
  for (const BatchEntry& entry : *parsed) {
    Buffer again;
    append_batch_entry(again, entry);
    RAMJET_ASSERT(body.substr(unread_bytes).starts_with(again.view().substr(unread_bytes)));
    body.remove_prefix(again.size());
    check_properties(entry.properties);
    ++count;
  }
  RAMJET_ASSERT(body.empty() && count == parsed->size());
}

Seeds batch_seeds() {
  Buffer body;
  append_batch_entry(body, {7, "first", test::sql_message});
  const std::string one(body.view());
  append_batch_entry(body, {});
  return {one, std::string(body.view())};
}

std::string encoded(const NewRecord& record) {
  std::string bytes(record_size(record), '\xEE');
  RAMJET_ASSERT(encode_record(bytes.data(), record) == bytes.data() + bytes.size());
  return bytes;
}

Host host_of(HostView host) {
  return {load_big_endian<std::uint32_t>(host.address.data()), host.port};
}

void check_record(std::string_view bytes) {
  const auto parsed = parse_record(bytes);
  if (!parsed) return RAMJET_ASSERT(parsed.error().code == std::errc::bad_message);
  const RecordView& view = *parsed;
  RAMJET_ASSERT(view.bytes.data() == bytes.data() && view.bytes.size() >= record_fixed_bytes);
  RAMJET_ASSERT(!parse_record(view.bytes.substr(0, view.bytes.size() - 1)));
  const std::vector<char> head(bytes.begin(), bytes.begin() + record_head_bytes);
  RAMJET_ASSERT(store_time_of(head.data()) == view.store_time_ms);
  check_properties(view.properties);

  std::string restamped(view.bytes);
  stamp(restamped.data(), view.queue_offset, view.log_offset, view.store_time_ms);
  RAMJET_ASSERT(restamped == view.bytes);

  std::string again = encoded({view.topic,
                               view.queue_id,
                               view.flag,
                               view.sys_flag,
                               view.born_time_ms,
                               host_of(view.born_host),
                               host_of(view.store_host),
                               view.reconsume_times,
                               view.prepared_transaction_offset,
                               view.body,
                               {&view.properties, 1}});
  stamp(again.data(), view.queue_offset, view.log_offset, view.store_time_ms);
  RAMJET_ASSERT(parse_record(again).value().crc_matches());
  // Ramjet writes no IPv6 host, and V2 only where it must. Either would make the record longer.
  constexpr std::size_t after_crc = 12;
  if (again.size() != view.bytes.size()) return RAMJET_ASSERT(again.size() < view.bytes.size());
  RAMJET_ASSERT(again.substr(after_crc) == view.bytes.substr(after_crc));
  RAMJET_ASSERT((again == view.bytes) == view.crc_matches());
}

Seeds record_seeds() {
  const std::string long_topic(max_v1_topic_bytes + 1, 't');
  return {encoded({.topic = "T", .body = "123456789", .properties = {&test::sql_message, 1}}),
          encoded({.topic = long_topic}), encoded({.topic = "T", .body = std::string(40, '\0')})};
}

/// The input is an expression and, after a NUL, a message's properties.
void check_sql(std::string_view input) {
  const std::string_view expression = input.substr(0, input.rfind('\0'));
  const std::string_view properties = input.substr(std::min(expression.size() + 1, input.size()));
  const auto program = broker::sql::compile(expression);
  if (!program) {
    if (expression.size() > broker::sql::max_expression_bytes) return;
    return RAMJET_ASSERT(program.error().message.find(" (at ") != std::string::npos);
  }
  const bool matches = (*program)->matches(properties);

  // The line's end closes a comment.
  const auto matches_in = [&](std::string_view before, std::string_view after) {
    return broker::sql::compile(fmt::format("{}({}\n){}", before, expression, after))
        .map([&](const auto& longer) { return longer->matches(properties); });
  };
  const auto twice_negated = matches_in("NOT NOT ", "");
  if (!twice_negated) {
    const std::string& error = twice_negated.error().message;
    return RAMJET_ASSERT(error.starts_with("the expression nests") ||
                         error.starts_with("the expression takes"));
  }
  RAMJET_ASSERT(*twice_negated == matches);
  RAMJET_ASSERT(!(matches && matches_in("NOT ", "").value()));
  RAMJET_ASSERT(matches_in("", "OR FALSE").value() == matches);
  RAMJET_ASSERT(matches_in("TRUE OR ", "").value());
}

Seeds sql_seeds() {
  Seeds seeds;
  for (const Seeds* expressions :
       {&test::true_comparisons, &test::true_of_strings, &test::true_of_nulls, &test::true_logic}) {
    for (const std::string& expression : *expressions) {
      seeds.push_back(expression + '\0' + std::string(test::sql_message));
    }
  }
  return seeds;
}

}  // namespace

const Target batch{"batch", check_batch, batch_seeds};
const Target record{"record", check_record, record_seeds};
const Target sql{"sql", check_sql, sql_seeds};

}  // namespace ramjet::fuzz
