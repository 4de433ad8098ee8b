#include "cli/message_view.h"

#include "cli/output.h"
#include "protocol/bodies/message.h"
#include "protocol/properties.h"

namespace ramjet::cli {

std::string body_text(const protocol::RecordView& record, std::size_t most_bytes) {
  const auto [bytes, compression] = expand_body(record);
  if (!compression.empty()) {
    return fmt::format("({} bytes of {}; --json has them)", bytes.size(), compression);
  }
  if (bytes.size() <= most_bytes) return shown(bytes);
  std::string_view rest = bytes;
  while (bytes.size() - rest.size() < most_bytes) protocol::take_utf8(rest);
  return shown(bytes.substr(0, bytes.size() - rest.size())) + (rest.empty() ? "" : "...");
}

std::string property_text(const protocol::RecordView& record, std::string_view name) {
  const std::string_view value = protocol::Properties(record.properties).find(name);
  return value.empty() ? "-" : shown(value);
}

void print_body(const protocol::RecordView& record) { print(body_text(record) + "\n"); }

void print_message_json(std::string_view broker, const protocol::RecordView& record) {
  print_json([&](protocol::JsonWriter& json) {
    json.member("topic", record.topic);
    json.member("broker", broker);
    write_message(json, record);
  });
}

}  // namespace ramjet::cli
