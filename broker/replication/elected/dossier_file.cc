#include "broker/replication/elected/dossier_file.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <fstream>

#include "broker/replication/elected/codec.h"
#include "runtime/blocking.h"
#include "runtime/log.h"
#include "runtime/state_file.h"
#include "store/checksum.h"
#include "store/store.h"

namespace ramjet::election {
namespace {

constexpr std::int32_t format_version = 1;

struct Contents {
  std::uint64_t home = 0;
  Dossier dossier;
};

std::string encode(std::uint64_t home, const Dossier& dossier) {
  Buffer out;
  out.append_big_endian(format_version);
  out.append_big_endian(home);
  out.append_big_endian(dossier.store);
  put(out, dossier.history);
  put(out, dossier.master);
  out.push_back(dossier.is_in_doubt ? 1 : 0);
  put(out, dossier.unsynced_in_boot);
  out.append_big_endian(dossier.stopped_at);
  return store::with_checksum(std::move(out));
}

Result<Contents> decode(std::string_view bytes) {
  protocol::ByteReader in(store::without_checksum(bytes).value_or(""));
  if (const auto version = in.number<std::int32_t>(); !in.overran() && version != format_version) {
    return fail(std::errc::not_supported,
                "it has format version {}, and this release of Ramjet writes version {}", version,
                format_version);
  }
  const auto home = in.number<std::uint64_t>();
  const auto store = in.number<StoreId>();
  const std::optional<History> history = take_history(in);
  Dossier dossier{store,
                  history.value_or(History{}),
                  take_address(in),
                  in.number<std::uint8_t>() != 0,
                  std::string(in.sized_bytes<std::int16_t>()),
                  in.number<LogOffset>()};
  if (history && !in.overran() && in.rest().empty()) return Contents{home, std::move(dossier)};
  return fail(std::errc::bad_message,
              "it is damaged. Remove it, and this broker will rejoin its group if its log matches "
              "the master's");
}

/// The lock file is never replaced. A copy of it has another inode, or else another time of birth.
Result<std::uint64_t> home_of(const store::Layout& layout) {
  struct statx status{};
  if (statx(AT_FDCWD, layout.lock_file().c_str(), 0, STATX_INO | STATX_BTIME, &status) != 0) {
    return fail_with_errno(errno, "cannot examine " + layout.lock_file());
  }
  if ((status.stx_mask & STATX_BTIME) == 0) return status.stx_ino;
  const auto born = static_cast<std::uint64_t>(status.stx_btime.tv_sec);
  return status.stx_ino ^ (born << 32U | status.stx_btime.tv_nsec);
}

}  // namespace

DossierFile::DossierFile(store::Store& store)
    : store_(store), disk_(store.disk()), layout_(store.layout()) {}

Task<Result<Dossier>> DossierFile::load(StoreId fresh) {
  const auto home = co_await run_blocking([this] { return home_of(layout_); });
  if (!home) co_return pass_on(home);
  home_ = *home;
  const auto bytes = co_await read_state_file(disk_, path_in(layout_));
  if (!bytes) co_return pass_on(bytes);
  if (!*bytes) co_return Dossier{.store = fresh};

  auto contents = decode(**bytes);
  if (!contents) co_return pass_on(contents, "cannot use " + path_in(layout_));
  if (contents->home != home_) {
    log::warn("{} is a copy of a member's store, so it is not in sync until it has caught up",
              layout_.root());
    contents->dossier.store = fresh;
  }
  co_return std::move(contents->dossier);
}

Task<Result<void>> DossierFile::save(Dossier dossier) {
  const std::string bytes = encode(home_, dossier);
  auto done = co_await replace_state_file(disk_, path_in(layout_), bytes);
  if (!done && is_out_of_space(done.error())) {
    co_await store_.spend_reserve(done.error());
    done = co_await replace_state_file(disk_, path_in(layout_), bytes);
  }
  if (done) saved_ = std::move(dossier);
  co_return done;
}

Task<Result<std::string>> read_boot_id() {
  co_return co_await run_blocking([]() -> Result<std::string> {
    constexpr const char* path = "/proc/sys/kernel/random/boot_id";
    std::string id;
    if (std::ifstream(path) >> id) return id;
    return fail(std::errc::io_error, "cannot read {}", path);
  });
}

}  // namespace ramjet::election
