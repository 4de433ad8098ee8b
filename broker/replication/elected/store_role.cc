#include "broker/replication/elected/store_role.h"

#include "broker/replication/elected/dossier_file.h"
#include "runtime/state_file.h"

namespace ramjet::broker {

Task<Result<void>> check_store_suits_role(const store::Options& store, ReplicationRole role) {
  const store::Layout layout(store.dir, store.segment_size, store.queue_file_size);
  const std::string path = election::DossierFile::path_in(layout);
  const auto dossier = co_await read_state_file(host_disk(), path);
  // Opening the store tells better what is wrong with a directory that is none.
  if (!dossier && dossier.error().code == std::errc::not_a_directory) co_return {};
  if (!dossier) co_return pass_on(dossier);
  if (!*dossier) co_return {};

  if (role != ReplicationRole::elected) {
    co_return fail(
        std::errc::operation_not_permitted,
        "the store in {} belongs to a member of an elected group: set replication.role = "
        "\"elected\", or remove {} to take it out of the group",
        store.dir, path);
  }
  if (co_await host_disk().open(layout.rocketmq_checkpoint_file(), OpenMode::read)) {
    co_return fail(
        std::errc::operation_not_permitted,
        "RocketMQ has used the store in {} since it was last in its elected group: remove "
        "{}, and it will rejoin if its log matches the master's",
        store.dir, path);
  }
  co_return {};
}

}  // namespace ramjet::broker
