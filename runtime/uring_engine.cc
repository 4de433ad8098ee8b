#include <liburing.h>
#include <poll.h>
#include <sys/socket.h>

#include <cerrno>

#include "runtime/assert.h"
#include "runtime/cpus.h"
#include "runtime/io_engine.h"

namespace ramjet {
namespace {

constexpr unsigned submission_slots = 512;
constexpr unsigned completion_slots = 8192;

// Completions that belong to no request.
constexpr std::uint64_t ignored_tag = 0;
constexpr std::uint64_t wake_up_tag = 1;

Failure setup_failure(int error_number) {
  const char* remedy = "Linux 5.15 or later is needed";
  if (error_number == EPERM || error_number == EACCES || error_number == ENOSYS) {
    remedy =
        "allow the io_uring system calls in the container's seccomp profile, and check that "
        "sysctl kernel.io_uring_disabled is 0";
  } else if (error_number == ENOMEM) {
    remedy = "raise the limit on locked memory (ulimit -l)";
  } else if (error_number == EMFILE || error_number == ENFILE) {
    remedy = "raise the limit on open files (ulimit -n)";
  }
  Error error = fail_with_errno(error_number, "cannot set up io_uring").value();
  error.message += fmt::format("; {}", remedy);
  return Failure(std::move(error));
}

class UringEngine final : public IoEngine {
 public:
  explicit UringEngine(int wake_up) : wake_up_(wake_up) {}
  ~UringEngine() override {
    if (open_) io_uring_queue_exit(&ring_);
  }

  Result<void> open() {
    io_uring_params params{};
    params.flags = IORING_SETUP_CQSIZE;
    params.cq_entries = completion_slots;
    const int result = io_uring_queue_init_params(submission_slots, &ring_, &params);
    if (result < 0) return setup_failure(-result);
    open_ = true;

    // The last one came with multishot poll, which has no flag of its own.
    constexpr unsigned needed =
        IORING_FEAT_NODROP | IORING_FEAT_FAST_POLL | IORING_FEAT_EXT_ARG | IORING_FEAT_RSRC_TAGS;
    if ((params.features & needed) != needed) return setup_failure(EOPNOTSUPP);

    // A seccomp filter may allow the set-up and forbid the use.
    const int entered = io_uring_get_events(&ring_);
    if (entered < 0) return setup_failure(-entered);

    watch_wake_up();
    return {};
  }

  /// Workers do not inherit the process's affinity. A thread has none before its first submission.
  void keep_workers_to(std::span<const unsigned> cpus) override {
    check(io_uring_submit(&ring_));
    const cpu_set_t mask = mask_of(cpus);
    // They work all the same if this fails.
    io_uring_register_iowq_aff(&ring_, sizeof mask, &mask);
  }

  void submit(IoRequest& request) override {
    io_uring_sqe* sqe = next_slot();
    prepare(sqe, request.call);
    io_uring_sqe_set_data(sqe, &request);
  }

  void cancel(IoRequest& request) override {
    io_uring_sqe* sqe = next_slot();
    io_uring_prep_cancel(sqe, &request, 0);
    io_uring_sqe_set_data64(sqe, ignored_tag);
  }

  void poll(std::optional<Duration> timeout, JobList& completed) override {
    if (!completed_.empty() || timeout == Duration::zero()) {
      check(io_uring_submit(&ring_));
    } else if (timeout) {
      __kernel_timespec limit{.tv_sec = *timeout / 1s, .tv_nsec = (*timeout % 1s).count()};
      io_uring_cqe* first = nullptr;
      check(io_uring_submit_and_wait_timeout(&ring_, &first, 1, &limit, nullptr));
    } else {
      check(io_uring_submit_and_wait(&ring_, 1));
    }
    reap();
    completed.splice(std::move(completed_));
    if (!watching_wake_up_) watch_wake_up();
  }

 private:
  static void prepare(io_uring_sqe* sqe, const IoCall& call) {
    switch (call.kind) {
      case IoCall::Kind::receive:
        return io_uring_prep_recv(sqe, call.descriptor, call.data, call.size, 0);
      case IoCall::Kind::send:
        return io_uring_prep_sendmsg(sqe, call.descriptor, static_cast<msghdr*>(call.data),
                                     MSG_NOSIGNAL);
      case IoCall::Kind::accept:
        return io_uring_prep_accept(sqe, call.descriptor, nullptr, nullptr, SOCK_CLOEXEC);
      case IoCall::Kind::connect:
        return io_uring_prep_connect(sqe, call.descriptor, static_cast<sockaddr*>(call.data),
                                     call.size);
      case IoCall::Kind::wait_readable:
        return io_uring_prep_poll_add(sqe, call.descriptor, POLLIN);
      case IoCall::Kind::read:
        return io_uring_prep_read(sqe, call.descriptor, call.data, call.size, call.offset);
      case IoCall::Kind::write:
        return io_uring_prep_writev(sqe, call.descriptor, static_cast<iovec*>(call.data), call.size,
                                    call.offset);
      case IoCall::Kind::sync_data:
        return io_uring_prep_fsync(sqe, call.descriptor, IORING_FSYNC_DATASYNC);
    }
  }

  /// After each of these errors the submissions are still queued, and reaping makes room.
  static void check(int result) {
    RAMJET_ASSERT(result >= 0 || result == -ETIME || result == -EINTR || result == -EBUSY ||
                  result == -EAGAIN);
  }

  io_uring_sqe* next_slot() {
    for (;;) {
      if (io_uring_sqe* sqe = io_uring_get_sqe(&ring_)) return sqe;
      check(io_uring_submit(&ring_));
      reap();
    }
  }

  /// Only queues the requests: their jobs may submit more, so they run later.
  void reap() {
    unsigned head = 0;
    unsigned count = 0;
    io_uring_cqe* cqe = nullptr;
    io_uring_for_each_cqe(&ring_, head, cqe) {
      ++count;
      if (cqe->user_data == wake_up_tag) {
        watching_wake_up_ = (cqe->flags & IORING_CQE_F_MORE) != 0;
      } else if (cqe->user_data != ignored_tag) {
        auto* request = static_cast<IoRequest*>(io_uring_cqe_get_data(cqe));
        request->result = cqe->res;
        completed_.push(*request);
      }
    }
    io_uring_cq_advance(&ring_, count);
  }

  /// A multishot poll reports every write, so the eventfd need never be read.
  void watch_wake_up() {
    io_uring_sqe* sqe = next_slot();
    io_uring_prep_poll_multishot(sqe, wake_up_, POLLIN);
    io_uring_sqe_set_data64(sqe, wake_up_tag);
    watching_wake_up_ = true;
  }

  io_uring ring_{};
  JobList completed_;
  int wake_up_;
  bool open_ = false;
  bool watching_wake_up_ = false;
};

}  // namespace

Result<std::unique_ptr<IoEngine>> make_uring_engine(int wake_up) {
  auto engine = std::make_unique<UringEngine>(wake_up);
  if (const auto opened = engine->open(); !opened) return pass_on(opened);
  return engine;
}

}  // namespace ramjet
