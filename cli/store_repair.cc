#include "broker/replication/elected/dossier_file.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "cli/store_report.h"
#include "store/offline/cuts.h"
#include "store/offline/repair.h"

namespace ramjet::cli {
namespace {

using namespace store::offline;

class Repair final : public StoreJob, private Observer {
 public:
  bool is_confirmed = false;

  Access access() const override { return is_confirmed ? Access::write : Access::read; }

  Task<Result<void>> run(StoppedStore& store) override {
    StoreReport report(store, json);
    const auto verified = co_await report.verify();
    if (!verified) co_return pass_on(verified);
    const bool has_work = report.count(Remedy::repair) > 0;
    if (has_work && report.is_variant()) {
      co_return fail(Exit::damaged,
                     "nothing was changed: only a start of Ramjet completes a repair, and Ramjet "
                     "does not take this store over");
    }
    if (!json)
      print(has_work ? "To be given up: " + report.losses() + ".\n" : "Nothing to repair.\n");
    // No byte is cut unless the user has been told.
    auto done = flush_output();

    // As master it would serve the gaps, though the other members have those messages.
    const std::string dossier = election::DossierFile::path_in(store.layout);
    if (has_work && is_confirmed && co_await store.disk.open(dossier, OpenMode::read)) {
      co_return fail(Exit::damaged,
                     "nothing was changed: this is an elected member's store, and an empty one "
                     "would copy all from its master. If no other member has the log, remove {} "
                     "and repair it then",
                     shown(dossier));
    }

    Cuts cuts(store);
    if (done && is_confirmed) {
      done = has_work ? co_await repair(store, *verified, *this) : co_await cuts.mark_finished();
    }
    if (!done) co_return pass_on(done, "the repair is not complete, and may be repeated");

    if (json) {
      print_json([&](protocol::JsonWriter& out) {
        report.write_summary(out, *verified);
        out.member("repaired", has_work && is_confirmed);
        if (is_confirmed && !verified->stretches.empty()) out.member("kept_in", cuts.directory());
      });
    } else if (has_work && is_confirmed) {
      if (!verified->stretches.empty())
        print("The bytes are kept in " + shown(cuts.directory()) + ".\n");
      print("Repaired. Ramjet's next start rebuilds the queues from the log.\n");
    }
    if (has_work && !is_confirmed) {
      co_return fail(Exit::damaged, "nothing was changed: add --yes to go on");
    }
    co_return report.check_nothing_is_left();
  }

 private:
  void found(const store::offline::Finding&) override {}
  void advanced(std::int64_t done, std::int64_t total) override { meter_.show(done, total); }

  ProgressMeter meter_{"repairing"};
};

}  // namespace

Command store_repair_command() {
  const auto job = std::make_shared<Repair>();
  return store_job_command(
      job,
      {.name = "repair",
       .summary = "Cut damage out of the log, and keep every sound record where it is",
       .footer =
           "It first says what would be lost, and without --yes does nothing more. It copies each\n"
           "damaged stretch to ramjet/cut/ and covers it with records of no queue. Ramjet's next\n"
           "start rebuilds the queues: consumers pass over the lost offsets, and none is used\n"
           "again. It is safe to interrupt and to repeat. RocketMQ can have a repaired store\n"
           "after that start and `ramjet store hand-back`.\n\n"
           "The exit status is 0 if a broker can now start, 5 if the store is still damaged, 6 if\n"
           "it is in use, and 2 if DIR is no store.\n\n"
           "Examples:\n"
           "  ramjet store repair data\n"
           "  ramjet store repair data --yes",
       .flags = {switch_flag("--yes", "Give up what is damaged", job->is_confirmed)}});
}

}  // namespace ramjet::cli
