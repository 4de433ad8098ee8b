#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "tests/broker/peer.h"

namespace ramjet::test {

// Where a record has its fields.
inline constexpr std::int64_t size_field = 0;
inline constexpr std::int64_t magic_field = 4;
inline constexpr std::int64_t queue_offset_field = 20;
inline constexpr std::int64_t own_offset_field = 28;
inline constexpr std::int64_t body_length_field = 84;
inline constexpr std::int64_t body_field = 88;

/// A store that a real broker has written, with the topic "orders", and what was sent to it. The
/// messages take turns in two queues.
class Specimen {
 public:
  static constexpr std::int64_t segment_bytes = 1 << 20;
  static constexpr std::int64_t entries_per_file = 16;

  struct Message {
    std::int32_t queue = 0;
    std::int64_t offset = 0;
    std::int64_t place = 0;
    std::string body;
  };

  /// Leaves the broker running.
  Specimen();
  /// Sends that many messages, 25 to a segment, and stops the broker.
  explicit Specimen(int count);

  Peer peer() const { return Peer(node.broker_port); }
  void send(std::string body, std::string_view properties = {});

  /// Runs `ramjet store COMMAND DIR ARGUMENTS...`.
  Finished run(const std::string& command, const Strings& arguments = {},
               std::function<void()> set_up = {}) const;

  std::string path(const std::string& name) const { return root + "/" + name; }
  std::string segment(std::int64_t place) const;
  std::int64_t place(std::size_t message) const { return sent.at(message).place; }
  /// The messages that start in this part of the log.
  std::set<std::size_t> messages_in(std::int64_t start, std::int64_t end) const;

  std::string log_bytes(std::int64_t start, std::int64_t end) const;
  void overwrite(std::int64_t place, std::string_view bytes) const;
  void flip(std::int64_t place) const;

  /// Leaves only what RocketMQ would have written, with all synced.
  void give_to_rocketmq() const;

  /// Every path, with each file's time and a hash of its bytes.
  std::map<std::string, std::string> snapshot() const;

  /// The one finding of this kind that `verify` makes, which must exit with `status`.
  std::string only_finding(const std::string& kind, int status) const;

  /// A report in JSON must name just these messages as lost.
  void check_reports_losses(const std::string& report, const std::set<std::size_t>& lost) const;

  /// Starts the broker, which must serve all other messages as they were and give new ones fresh
  /// offsets. Stops it, and has the store verified.
  void check_serves_all_but(const std::set<std::size_t>& lost);

  /// A dry run, the repair, and then the above.
  void check_repair_loses(const std::set<std::size_t>& lost);

  Node node{{{"store.segment_size", "1MiB"},
             {"store.queue_file_size", std::to_string(20 * entries_per_file)}}};
  const std::string root = node.directory / "data";
  std::vector<Message> sent;
};

/// The lines of JSON whose "kind" is this.
Strings lines_of_kind(const std::string& output, const std::string& kind);

/// A member of a line of JSON, as JSON; empty if there is none.
std::string member(const std::string& line, const std::string& name);
std::int64_t number(const std::string& line, const std::string& name);

inline std::string in_quotes(const std::string& text) { return '"' + text + '"'; }

}  // namespace ramjet::test
