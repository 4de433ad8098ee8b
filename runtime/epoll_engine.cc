#include <absl/container/flat_hash_map.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/timerfd.h>
#include <sys/uio.h>

#include <array>
#include <cerrno>
#include <span>
#include <vector>

#include "runtime/assert.h"
#include "runtime/blocking.h"
#include "runtime/descriptor.h"
#include "runtime/io_engine.h"

namespace ramjet {
namespace {

using Kind = IoCall::Kind;

int result_or_errno(ssize_t result) { return result < 0 ? -errno : static_cast<int>(result); }

bool is_file_call(const IoCall& call) {
  return call.kind == Kind::read || call.kind == Kind::write || call.kind == Kind::sync_data;
}

/// Makes the call if that takes no waiting, and yields -EAGAIN otherwise.
int try_call(const IoCall& call) {
  switch (call.kind) {
    case Kind::receive:
      return result_or_errno(recv(call.descriptor, call.data, call.size, MSG_DONTWAIT));
    case Kind::send:
      return result_or_errno(
          sendmsg(call.descriptor, static_cast<msghdr*>(call.data), MSG_DONTWAIT | MSG_NOSIGNAL));
    case Kind::accept:
      fcntl(call.descriptor, F_SETFL, O_NONBLOCK);
      return result_or_errno(accept4(call.descriptor, nullptr, nullptr, SOCK_CLOEXEC));
    case Kind::connect: {
      // Repeating a connect reports how the first one ended.
      fcntl(call.descriptor, F_SETFL, O_NONBLOCK);
      const int result =
          result_or_errno(connect(call.descriptor, static_cast<sockaddr*>(call.data), call.size));
      return result == -EINPROGRESS || result == -EALREADY ? -EAGAIN : result;
    }
    case Kind::wait_readable: {
      pollfd wanted{.fd = call.descriptor, .events = POLLIN};
      return ::poll(&wanted, 1, 0) == 1 ? wanted.revents : -EAGAIN;
    }
    case Kind::read: {
      // Succeeds from the page cache only. The pool has the last word on errors and short reads.
      const iovec bytes{call.data, call.size};
      const ssize_t result =
          preadv2(call.descriptor, &bytes, 1, static_cast<off_t>(call.offset), RWF_NOWAIT);
      return result == call.size ? static_cast<int>(result) : -EAGAIN;
    }
    case Kind::write:
    case Kind::sync_data:
      return -EAGAIN;
  }
}

/// Files are always "ready", so epoll cannot wait for them.
class FileCall final : public BlockingJob {
 public:
  explicit FileCall(IoRequest& request) : request_(request) {}

 private:
  void work() override {
    const IoCall& call = request_.call;
    const auto offset = static_cast<off_t>(call.offset);
    if (call.kind == Kind::read) {
      request_.result = result_or_errno(pread(call.descriptor, call.data, call.size, offset));
    } else if (call.kind == Kind::write) {
      request_.result = result_or_errno(pwritev(call.descriptor, static_cast<iovec*>(call.data),
                                                static_cast<int>(call.size), offset));
    } else {
      request_.result = result_or_errno(fdatasync(call.descriptor));
    }
  }

  void done() override {
    const std::unique_ptr<FileCall> self(this);
    request_.run();
  }

  IoRequest& request_;
};

class EpollEngine final : public IoEngine {
 public:
  Result<void> open(int wake_up) {
    if (!epoll_.valid() || !alarm_.valid()) return fail_with_errno(errno, "cannot set up epoll");
    // Edge-triggered, so that neither need ever be read.
    for (const int descriptor : {wake_up, alarm_.number()}) {
      epoll_event event{.events = EPOLLIN | EPOLLET, .data = {.fd = descriptor}};
      if (epoll_ctl(epoll_.number(), EPOLL_CTL_ADD, descriptor, &event) != 0) {
        return fail_with_errno(errno, "cannot set up epoll");
      }
    }
    return {};
  }

  void submit(IoRequest& request) override { queued_.push_back(&request); }

  void cancel(IoRequest& request) override {
    const auto found = waiting_.find(request.call.descriptor);
    if (found != waiting_.end() && found->second.place_of(request) == &request) {
      found->second.place_of(request) = nullptr;
      if (found->second.empty()) waiting_.erase(found);
    } else if (std::erase(queued_, &request) == 0) {
      return;
    }
    complete(request, -ECANCELED);
  }

  void poll(std::optional<Duration> timeout, JobList& completed) override {
    for (IoRequest* request : queued_) attempt(*request);
    queued_.clear();

    const bool may_sleep = completed_.empty() && timeout != Duration::zero();
    if (may_sleep && timeout) set_alarm(*timeout);
    std::array<epoll_event, 256> events;
    const int count = epoll_wait(epoll_.number(), events.data(), events.size(), may_sleep ? -1 : 0);
    RAMJET_ASSERT(count >= 0 || errno == EINTR);
    for (int i = 0; i < count; ++i) retry(events[i].data.fd);
    completed.splice(std::move(completed_));
  }

 private:
  struct Waiting {
    IoRequest* reader = nullptr;
    IoRequest* writer = nullptr;

    bool empty() const { return reader == nullptr && writer == nullptr; }
    IoRequest*& place_of(const IoRequest& request) {
      return request.call.kind == Kind::send || request.call.kind == Kind::connect ? writer
                                                                                   : reader;
    }
  };

  void complete(IoRequest& request, int result) {
    request.result = result;
    completed_.push(request);
  }

  void attempt(IoRequest& request) {
    const int result = try_call(request.call);
    if (result != -EAGAIN) return complete(request, result);
    if (is_file_call(request.call)) return (new FileCall(request))->start(Pool::general);

    Waiting& waiting = waiting_[request.call.descriptor];
    waiting.place_of(request) = &request;
    if (const int error = watch(request.call.descriptor, waiting); error != 0) {
      waiting.place_of(request) = nullptr;
      complete(request, error);
    }
  }

  void retry(int descriptor) {
    const auto waiting = waiting_.extract(descriptor);
    if (waiting.empty()) return;
    for (IoRequest* request : {waiting.mapped().reader, waiting.mapped().writer}) {
      if (request != nullptr) attempt(*request);
    }
  }

  /// One-shot, so that the engine need not hear of descriptors being closed and reused.
  int watch(int descriptor, const Waiting& waiting) {
    epoll_event event{.events = EPOLLONESHOT, .data = {.fd = descriptor}};
    if (waiting.reader != nullptr) event.events |= EPOLLIN;
    if (waiting.writer != nullptr) event.events |= EPOLLOUT;
    if (epoll_ctl(epoll_.number(), EPOLL_CTL_MOD, descriptor, &event) == 0) return 0;
    return result_or_errno(epoll_ctl(epoll_.number(), EPOLL_CTL_ADD, descriptor, &event));
  }

  /// epoll_wait's own timeout counts whole milliseconds.
  void set_alarm(Duration timeout) {
    const itimerspec alarm{.it_value = {.tv_sec = timeout / 1s, .tv_nsec = (timeout % 1s).count()}};
    timerfd_settime(alarm_.number(), 0, &alarm, nullptr);
  }

  Descriptor epoll_{epoll_create1(EPOLL_CLOEXEC)};
  Descriptor alarm_{timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC)};
  std::vector<IoRequest*> queued_;
  absl::flat_hash_map<int, Waiting> waiting_;
  JobList completed_;
};

}  // namespace

Result<std::unique_ptr<IoEngine>> make_epoll_engine(int wake_up) {
  auto engine = std::make_unique<EpollEngine>();
  if (const auto opened = engine->open(wake_up); !opened) return pass_on(opened);
  return engine;
}

}  // namespace ramjet
