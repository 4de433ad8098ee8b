#pragma once

#include <coroutine>

#include "runtime/io_engine.h"

namespace ramjet {

/// Hands a request to this core's engine.
void submit_io(IoRequest& request);

/// Names the call that a socket has in flight, so that another coroutine can cancel it.
class IoSlot {
 public:
  /// Does nothing if no call is in flight. The call may still succeed, so await its result.
  void cancel();

 private:
  friend class Io;

  IoRequest* request_ = nullptr;
};

/// Await this to make one call. It yields what the system call returned, or -errno.
class [[nodiscard]] Io final : public IoRequest {
 public:
  explicit Io(const IoCall& io_call, IoSlot* slot = nullptr) : slot_(slot) { call = io_call; }

  bool await_ready() const noexcept { return false; }
  void await_suspend(std::coroutine_handle<> coroutine) {
    coroutine_ = coroutine;
    if (slot_ != nullptr) slot_->request_ = this;
    submit_io(*this);
  }
  int await_resume() const noexcept { return result; }

 private:
  void run() override {
    if (slot_ != nullptr) slot_->request_ = nullptr;
    coroutine_.resume();
  }

  IoSlot* slot_;
  std::coroutine_handle<> coroutine_;
};

}  // namespace ramjet
