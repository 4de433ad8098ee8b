#include "runtime/signals.h"

#include <sys/signalfd.h>

#include <cerrno>
#include <csignal>

namespace ramjet {

Result<StopSignal> StopSignal::catch_signals() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGTERM);
  sigaddset(&signals, SIGINT);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  Descriptor descriptor(signalfd(-1, &signals, SFD_CLOEXEC));
  if (!descriptor.valid()) return fail_with_errno(errno, "cannot catch signals");
  return StopSignal(std::move(descriptor));
}

Task<void> StopSignal::wait() {
  if (triggered_) co_return;
  co_await Io({.kind = IoCall::Kind::wait_readable, .descriptor = signals_.number()}, &waiting_);
}

void StopSignal::trigger() {
  triggered_ = true;
  waiting_.cancel();
}

}  // namespace ramjet
