#include "cli/topic_view.h"

#include "protocol/bodies/catalog.h"

namespace ramjet::cli {

std::string permission_text(std::int32_t bits) {
  return {(bits & protocol::permission::read) != 0 ? 'r' : '-',
          (bits & protocol::permission::write) != 0 ? 'w' : '-'};
}

void write_setup(protocol::JsonWriter& json, std::string_view topic,
                 const protocol::QueueData& setup) {
  json.member("topic", topic);
  json.member("broker", setup.broker_name);
  json.member("read_queues", setup.read_queues);
  json.member("write_queues", setup.write_queues);
  json.member("readable", (setup.permission & protocol::permission::read) != 0);
  json.member("writable", (setup.permission & protocol::permission::write) != 0);
}

}  // namespace ramjet::cli
