#include "store/offline/lock.h"

#include <fcntl.h>

#include <cerrno>

#include "store/layout.h"

namespace ramjet::store::offline {

Result<Descriptor> lock_store(const std::string& root, Access access) {
  const bool reads = access == Access::read;
  const std::string path = Layout(root, 0, 0).lock_file();
  Descriptor file(::open(path.c_str(), O_CLOEXEC | (reads ? O_RDONLY : O_RDWR | O_CREAT), 0644));
  if (!file.valid() && reads && (errno == ENOENT || errno == ENOTDIR)) return file;
  if (!file.valid()) return fail_with_errno(errno, "cannot open " + path);

  flock first_byte{.l_type = static_cast<short>(reads ? F_RDLCK : F_WRLCK), .l_len = 1};
  if (fcntl(file.number(), F_OFD_SETLK, &first_byte) == 0) return file;
  if (errno != EAGAIN && errno != EACCES) return fail_with_errno(errno, "cannot lock " + path);
  return fail(std::errc::device_or_resource_busy,
              "the store in {} is locked: stop the broker or the command that is using it", root);
}

}  // namespace ramjet::store::offline
