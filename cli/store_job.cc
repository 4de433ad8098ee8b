#include "cli/store_job.h"

#include <csignal>

#include "config/quantity.h"
#include "runtime/runtime.h"
#include "runtime/units.h"

namespace ramjet::cli {
namespace {

Task<Result<void>> open_and_run(StoreJob& job) {
  auto store = co_await open_store(job.directory, job.access(), job.segment_size);
  if (!store) co_return pass_on(store);
  co_return co_await job.run(*store);
}

}  // namespace

Task<Result<store::offline::StoppedStore>> open_store(std::string directory,
                                                      store::offline::Access access,
                                                      std::int64_t segment_size) {
  auto store = co_await store::offline::open_stopped_store(host_disk(), std::move(directory),
                                                           access, segment_size);
  if (store) co_return std::move(store);
  const std::error_code code = store.error().code;
  if (code == std::errc::device_or_resource_busy) co_return pass_on_as(Exit::locked, store);
  const bool is_no_store = code == std::errc::invalid_argument || is_missing(store.error()) ||
                           code == std::errc::not_a_directory;
  co_return pass_on_as(is_no_store ? Exit::usage : Exit::failure, store);
}

Command store_job_command(std::shared_ptr<StoreJob> job, Command command) {
  const auto accept_size = [job](std::string_view text) {
    return config::parse_size(text, 4_KiB, INT32_MAX).map([&](std::uint64_t size) {
      job->segment_size = static_cast<std::int64_t>(size);
    });
  };
  command.flags.insert(
      command.flags.end(),
      {required(text_flag("DIR", "", "The store: the directory with commitlog/", job->directory)),
       switch_flag("--json", "Print JSON, one object to a line", job->json),
       {"--segment-size", "SIZE", "Needed only if the store's files cannot tell", "",
        accept_size}});
  command.run = [job]() -> Result<void> {
    // Large reads in a row gain nothing from io_uring, and epoll works everywhere.
    const auto runtime = Runtime::create({.cores = 1, .engine = Engine::epoll, .pin = false});
    if (!runtime) return pass_on(runtime);
    std::signal(SIGPIPE, SIG_DFL);
    return (*runtime)->run(open_and_run(*job));
  };
  return command;
}

void ProgressMeter::show(std::int64_t done_bytes, std::int64_t total_bytes) {
  constexpr std::int64_t mebibyte = 1_MiB;
  if (total_bytes < mebibyte || now() < next_line_) return;
  next_line_ = now() + 1s;
  std::fflush(stdout);
  fmt::print(stderr, "{}: {:.1f} of {:.1f} MiB\n", activity_,
             static_cast<double>(done_bytes) / mebibyte,
             static_cast<double>(total_bytes) / mebibyte);
}

std::string_view owner_of(const store::offline::StoppedStore& store) {
  return store.last_run.rocketmq ? "rocketmq" : "ramjet";
}

}  // namespace ramjet::cli
