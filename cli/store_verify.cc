#include "cli/commands.h"
#include "cli/output.h"
#include "cli/store_report.h"

namespace ramjet::cli {
namespace {

using store::offline::Remedy;

class Verify final : public StoreJob {
 public:
  Task<Result<void>> run(store::offline::StoppedStore& store) override {
    StoreReport report(store, json);
    const auto verified = co_await report.verify();
    if (!verified) co_return pass_on(verified);

    if (json) {
      print_json([&](protocol::JsonWriter& out) { report.write_summary(out, *verified); });
    } else {
      print(fmt::format("Checked {} in {}, from log offset {} to {}.\n",
                        counted(verified->records, "sound record"),
                        counted(static_cast<std::int64_t>(verified->queues), "queue"),
                        store.last_run.log_start(), verified->log_end));
    }
    if (report.count(Remedy::repair) > 0) {
      co_return fail(Exit::damaged, "the store is damaged: `ramjet store repair` would give up {}",
                     report.losses());
    }
    if (auto left = report.check_nothing_is_left(); !left || json) co_return left;
    print(report.count(Remedy::start) == 0 ? "The store is sound.\n"
                                           : "The store needs no repair, only a start.\n");
    co_return {};
  }
};

}  // namespace

Command store_verify_command() {
  return store_job_command(
      std::make_shared<Verify>(),
      {.name = "verify",
       .summary = "Check the whole log, the queues and the state files, and change nothing",
       .footer =
           "It works on Ramjet's stores and on RocketMQ's, and on a read-only copy. Each finding\n"
           "says whether the next start sees to it, `ramjet store repair` does, or you must.\n\n"
           "The exit status is 0 if the store is sound or needs only a start, 5 if it needs more,\n"
           "6 if it is in use, and 2 if DIR is no store.\n\n"
           "Examples:\n"
           "  ramjet store verify data\n"
           "  ramjet store verify ~/store --json | jq 'select(.remedy == \"repair\")'"});
}

}  // namespace ramjet::cli
