#include <absl/strings/match.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <random>
#include <set>

#include "cli/cluster_job.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "config/value.h"
#include "protocol/messages/admin.h"
#include "protocol/messages/send.h"
#include "protocol/names.h"
#include "protocol/properties.h"
#include "runtime/blocking.h"
#include "runtime/printable.h"

namespace ramjet::cli {
namespace {

using namespace protocol;

/// The next line of standard input that is not empty, without its end; empty after the last.
Result<std::string> read_line() {
  std::string line;
  for (int byte = 0; byte != EOF && line.empty();) {
    while ((byte = getchar_unlocked()) != EOF && byte != '\n') {
      if (line.size() == max_body_bytes) {
        return fail(Exit::failure, "a line of standard input has more than {} bytes", line.size());
      }
      line += static_cast<char>(byte);
    }
    if (line.ends_with('\r')) line.pop_back();
    if (constexpr std::string_view mark = "\xEF\xBB\xBF"; line.starts_with(mark))
      line.erase(0, mark.size());
  }
  if (std::ferror(stdin) != 0) return fail_with_errno(errno, "cannot read standard input");
  return line;
}

Result<void> check_body(std::string_view text) {
  if (text.empty()) return fail(Exit::usage, "a message cannot be empty");
  return {};
}

/// Two control characters separate properties, and nothing escapes them.
Result<void> check_property(std::string_view text) {
  if (printable(text) != text) return fail(Exit::usage, "it has a control character");
  return {};
}

Result<void> add_property(std::string& properties, std::string_view assignment) {
  const std::size_t equals = assignment.find('=');
  if (equals == 0 || equals >= assignment.size() - 1 || assignment.empty()) {
    return fail(Exit::usage, "{} is not NAME=VALUE", excerpt(assignment));
  }
  const std::string_view name = assignment.substr(0, equals);
  for (const std::string_view taken : {property::unique_key, property::wait, property::tags,
                                       property::keys, property::transaction_prepared}) {
    if (name == taken) return fail(Exit::usage, "{} is RocketMQ's own", name);
  }
  append_property(properties, name, assignment.substr(equals + 1));
  return {};
}

class Send final : public ClusterJob {
 public:
  std::string topic;
  std::vector<std::string> bodies;
  std::string tag;
  std::string keys;
  /// As a record has them.
  std::string own_properties;
  Duration delay{};
  std::int32_t delay_level = 0;

  Task<Result<void>> run(Cluster& cluster) override {
    if (delay > 0s && delay_level > 0)
      co_return fail(Exit::usage, "give --delay or --delay-level, not both");
    if (const auto found = co_await find_queues(cluster); !found) co_return found;
    if (const auto able = co_await check_timers(cluster); !able) co_return able;
    if (bodies.empty() && isatty(STDIN_FILENO) != 0) {
      std::fputs("Each line is sent as a message. End with Ctrl-D.\n", stderr);
    }
    while (true) {
      const auto body = co_await next_body();
      if (!body) co_return pass_on(body);
      if (body->empty()) break;
      if (const auto sent = co_await send(cluster, *body); !sent) {
        co_return pass_on(sent, fmt::format("message {}", sent_ + 1));
      }
      ++sent_;
      if (const auto flushed = flush_output(); !flushed) co_return flushed;
    }
    if (creating_ && sent_ > 0) co_return co_await cluster.await_route(topic, brokers_used());
    co_return Result<void>();
  }

 private:
  struct Queue {
    std::string broker;
    Endpoint master;
    std::int32_t id = 0;
  };

  /// As RocketMQ's producers do, it borrows a route for a topic that brokers will create.
  Task<Result<void>> find_queues(Cluster& cluster) {
    auto placements = co_await cluster.placements(topic);
    creating_ = !placements && exit_for(placements.error()) == Exit::not_found;
    if (creating_) placements = co_await cluster.placements(std::string(auto_create_topic));
    if (!placements && exit_for(placements.error()) == Exit::not_found) {
      co_return fail(Exit::not_found, "there is no topic {0}; see `ramjet topic create {0}`",
                     topic);
    }
    if (!placements) co_return pass_on(placements);

    const std::int32_t most = creating_ ? SendRequest().default_topic_queues : INT32_MAX;
    for (const Placement& at : *placements) {
      for (std::int32_t id = 0; at.master && id < std::min(at.writable_queues, most); ++id) {
        queues_.push_back({at.broker, *at.master, id});
      }
    }
    if (queues_.empty())
      co_return fail(Exit::failure, "no broker takes messages for topic {}", topic);
    co_return Result<void>();
  }

  /// RocketMQ 4 would deliver the message at once.
  Task<Result<void>> check_timers(Cluster& cluster) const {
    for (const Queue& queue : queues_) {
      if (delay == 0s || queue.id != 0) continue;
      const auto settings = co_await cluster.call(queue.master, GetConfigRequest{});
      if (settings && !absl::StrContains(settings->body, "timerMaxDelaySec=")) {
        co_return fail(Exit::failure, "{} has no timers; use --delay-level", queue.broker);
      }
    }
    co_return Result<void>();
  }

  /// Each run starts at another queue, and takes them in turn.
  const Queue& queue_for(std::size_t message) const {
    return queues_[(run_id_ % queues_.size() + message) % queues_.size()];
  }

  std::size_t brokers_used() const {
    std::set<std::string> brokers;
    for (std::size_t i = 0; i < std::min(sent_, queues_.size()); ++i)
      brokers.insert(queue_for(i).broker);
    return brokers.size();
  }

  /// Empty after the last.
  Task<Result<std::string>> next_body() {
    if (bodies.empty()) co_return co_await run_blocking(read_line);
    co_return sent_ < bodies.size() ? bodies[sent_] : "";
  }

  Task<Result<void>> send(Cluster& cluster, std::string_view body) {
    const Queue& queue = queue_for(sent_);
    const std::string id = fmt::format("{:016X}{:016X}", run_id_, sent_);
    std::string properties = own_properties;
    append_property(properties, property::unique_key, id);
    append_property(properties, property::wait, "true");
    if (!tag.empty()) append_property(properties, property::tags, tag);
    if (!keys.empty()) append_property(properties, property::keys, keys);
    if (delay > 0s)
      append_property(properties, property::timer_delay_ms, std::to_string(delay / 1ms));
    if (delay_level > 0)
      append_property(properties, property::delay_level, std::to_string(delay_level));

    const auto reply =
        co_await cluster.exchange(queue.master, SendRequest{.producer_group = "ramjet-cli",
                                                            .topic = topic,
                                                            .default_topic = auto_create_topic,
                                                            .queue_id = queue.id,
                                                            .born_time_ms = wall_time_ms(),
                                                            .properties = properties,
                                                            .body = body});
    if (!reply) co_return pass_on(reply);
    if (reply->code() != ResponseCode::success) co_return Cluster::refusal(queue.master, *reply);
    co_return decode<SendResponse>(reply->frame()).map([&](const SendResponse& response) {
      report(queue, id, response);
    });
  }

  void report(const Queue& queue, const std::string& id, const SendResponse& response) const {
    // The offset would be one in the queue where it waits.
    const bool waits = delay > 0s || delay_level > 0;
    if (options.json) {
      return print_json([&](JsonWriter& json) {
        json.member("topic", topic);
        json.member("broker", queue.broker);
        json.member("queue", response.queue_id);
        if (!waits) json.member("offset", response.queue_offset);
        json.member("id", id);
        json.member("offset_id", response.message_id);
      });
    }
    print(fmt::format("Sent {} to {} on {}, queue {}, {}\n", id, topic, printable(queue.broker),
                      response.queue_id,
                      waits ? "for later" : fmt::format("offset {}", response.queue_offset)));
  }

  static std::uint64_t random_number() {
    std::random_device source;
    return std::uniform_int_distribution<std::uint64_t>()(source);
  }

  const std::uint64_t run_id_ = random_number();
  std::vector<Queue> queues_;
  bool creating_ = false;
  std::size_t sent_ = 0;
};

}  // namespace

Command message_send_command() {
  const auto job = std::make_shared<Send>();
  const Flag property{.names = "-p,--property",
                      .value_name = "NAME=VALUE",
                      .help = "For SQL92 filters, or for consumers to read; repeatable",
                      .accept = std::bind_front(add_property, std::ref(job->own_properties)),
                      .repeats = true};
  return cluster_job_command(
      job,
      {.name = "send",
       .summary = "Send each argument, or each line of standard input, as a message",
       .footer =
           "Messages go to the topic's queues in turn, and the first failure ends the command.\n"
           "Empty lines are skipped. A new topic is created if the brokers allow it.\n\n"
           "Examples:\n"
           "  ramjet message send demo 'Hello, Ramjet'\n"
           "  ramjet message send orders --tag paid --keys 'order-17 user-4' '{\"total\":5}'\n"
           "  ramjet message send reminders --delay 30m --property user=4 'Pay now'\n"
           "  seq 100 | ramjet message send demo",
       .flags = {
           topic_argument(job->topic),
           checked(check_body,
                   repeated_flag("BODY", "", "A message; with none, standard input is read",
                                 job->bodies)),
           checked(check_property,
                   text_flag("--tag", "TAG", "For consumers to filter by", job->tag)),
           checked(check_property,
                   text_flag("--keys", "KEYS", "Words to find the messages by, with spaces between",
                             job->keys)),
           checked(check_property, property),
           {"--delay", "TIME", "Deliver after this long, such as 90s or 2h", "",
            config::duration(job->delay, 1ms, 366 * 24h).set},
           number_flag("--delay-level", "Or after this delay level, which RocketMQ 4 has too",
                       job->delay_level, 1, 64)}});
}

}  // namespace ramjet::cli
