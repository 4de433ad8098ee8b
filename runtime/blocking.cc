#include "runtime/blocking.h"

#include <unistd.h>

#include "runtime/reactor.h"

namespace ramjet {
namespace {

class CloseJob final : public Job {
 public:
  explicit CloseJob(int descriptor) : descriptor_(descriptor) {}

  void run() override {
    ::close(descriptor_);
    delete this;
  }

 private:
  int descriptor_;
};

}  // namespace

ThreadPool& threads_of(Pool pool) { return Reactor::current().pool(pool); }

void BlockingJob::start(ThreadPool& pool) {
  home_ = &Reactor::current();
  pool.submit(*this);
}

void BlockingJob::run() {
  if (home_ == nullptr) return done();
  work();
  std::exchange(home_, nullptr)->send_from_any_thread(*this);
}

void close_in_background(int descriptor) {
  threads_of(Pool::general).submit(*new CloseJob(descriptor));
}

}  // namespace ramjet
