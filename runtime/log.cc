#include "runtime/log.h"

#include <poll.h>
#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_color_sinks.h>
#include <unistd.h>

#include <atomic>
#include <memory>
#include <nlohmann/json.hpp>
#include <optional>

#include "runtime/log_sink.h"
#include "runtime/printable.h"
#include "runtime/thread_pool.h"

namespace ramjet::log {
namespace {

/// Even when all of it is escaped, a line fits the 4 KiB that a writable pipe is sure to take.
constexpr std::size_t max_text_bytes = 960;
constexpr std::size_t max_json_bytes = 780;
constexpr unsigned max_queued_lines = 4096;

Sink* sink = nullptr;
Format line_format = Format::text;
std::optional<ThreadPool> writer_thread;
std::atomic<unsigned> queued_lines = 0;
std::atomic<std::uint64_t> dropped_lines = 0;
std::atomic<bool> stopping = false;
/// Belongs to the writer's thread, while there is one.
bool gave_up = false;

void print(spdlog::log_clock::time_point time, Level level, const std::string& message) {
  static spdlog::logger logger = [] {
    spdlog::logger made("", std::make_shared<spdlog::sinks::stderr_color_sink_mt>());
    made.set_pattern(is_json() ? R"({"time":"%Y-%m-%dT%H:%M:%S.%e%z","level":"%l","message":%v})"
                               : "%Y-%m-%d %H:%M:%S.%e %^%l%$: %v");
    return made;
  }();
  const auto severity = level == Level::info      ? spdlog::level::info
                        : level == Level::warning ? spdlog::level::warn
                                                  : spdlog::level::err;
  std::string text = printable(message);
  if (is_json()) {
    text = nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
  }
  logger.log(time, {}, severity, text);
}

/// Gives up at shutdown, so that a reader that is gone for good cannot keep the process alive.
bool wait_for_reader() {
  pollfd output{.fd = STDERR_FILENO, .events = POLLOUT};
  while (!gave_up && poll(&output, 1, 500) == 0) gave_up = stopping;
  return !gave_up;
}

class Line final : public Job {
 public:
  Line(Level level, std::string message) : level_(level), message_(std::move(message)) {}

  void run() override {
    const std::unique_ptr<Line> self(this);
    if (wait_for_reader()) print(time_, level_, message_);
    if (--queued_lines > 0) return;
    if (const std::uint64_t dropped = dropped_lines.exchange(0); dropped > 0 && wait_for_reader()) {
      print(time_, Level::warning,
            fmt::format("dropped {} log lines: standard error is not being read", dropped));
    }
  }

 private:
  spdlog::log_clock::time_point time_ = spdlog::log_clock::now();
  Level level_;
  std::string message_;
};

}  // namespace

void set_format(Format format) { line_format = format; }

bool is_json() { return line_format == Format::json; }

void divert_to(Sink* new_sink) { sink = new_sink; }

void write(Level level, std::string message) {
  if (sink != nullptr) return sink->take(message);
  const std::size_t limit = is_json() ? max_json_bytes : max_text_bytes;
  if (message.size() > limit) message = message.substr(0, limit) + "...";
  if (!writer_thread) return print(spdlog::log_clock::now(), level, message);
  if (queued_lines >= max_queued_lines) {
    ++dropped_lines;
    return;
  }
  ++queued_lines;
  writer_thread->submit(*new Line(level, std::move(message)));
}

bool Throttle::admit() {
  const Instant time = now();
  if (time < quiet_until_) {
    ++suppressed_;
    return false;
  }
  quiet_until_ = time + 1s;
  return true;
}

void Throttle::write_admitted(std::string message) {
  if (suppressed_ > 0) {
    message += fmt::format(" (and {} more like it)", std::exchange(suppressed_, 0));
  }
  write(Level::warning, std::move(message));
}

BackgroundWriter::BackgroundWriter() {
  stopping = gave_up = false;
  writer_thread.emplace("ramjet-log", 1);
}

BackgroundWriter::~BackgroundWriter() {
  stopping = true;
  writer_thread.reset();
}

}  // namespace ramjet::log
