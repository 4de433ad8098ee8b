#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>

#include "runtime/clock.h"
#include "runtime/job.h"
#include "runtime/result.h"

namespace ramjet {

/// One system call, described. What `data` and `size` mean is noted with each kind.
struct IoCall {
  enum class Kind {
    receive,        // bytes to fill
    send,           // a msghdr
    accept,         // nothing
    connect,        // a sockaddr
    wait_readable,  // nothing
    read,           // bytes to fill, from `offset`
    write,          // iovecs, to `offset`
    sync_data,      // nothing
  };

  Kind kind{};
  int descriptor = -1;
  void* data = nullptr;
  std::uint32_t size = 0;
  std::uint64_t offset = 0;
};

/// A call in flight, which runs as a job once it is complete. Until then the kernel holds the
/// request and all that it points to.
class IoRequest : public Job {
 public:
  IoCall call;
  /// What the system call returned, or -errno.
  int result = 0;

 protected:
  ~IoRequest() = default;
};

/// A core's way to the kernel. A descriptor may have one reading and one writing socket call in
/// flight, and any number of file calls.
class IoEngine {
 public:
  virtual ~IoEngine() = default;

  /// Call it on the core's thread. Any threads that the kernel starts for the engine keep to these.
  virtual void keep_workers_to(std::span<const unsigned> /*cpus*/) {}

  /// Queues the request for the next poll().
  virtual void submit(IoRequest& request) = 0;

  /// Asks that a socket call end with -ECANCELED. It may succeed all the same.
  virtual void cancel(IoRequest& request) = 0;

  /// Starts what is queued, and collects what is complete. If nothing is, waits for a completion,
  /// a write to the engine's wake-up eventfd, or the timeout if there is one.
  virtual void poll(std::optional<Duration> timeout, JobList& completed) = 0;
};

/// A failure's message gives the cause and the remedy. `wake_up` must outlive the engine.
Result<std::unique_ptr<IoEngine>> make_uring_engine(int wake_up);
Result<std::unique_ptr<IoEngine>> make_epoll_engine(int wake_up);

}  // namespace ramjet
