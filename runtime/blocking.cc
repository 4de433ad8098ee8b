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

void BlockingJob::start(Pool pool) {
  home_ = &Reactor::current();
  home_->pool(pool).submit(*this);
}

void BlockingJob::run() {
  if (home_ == nullptr) return done();
  work();
  std::exchange(home_, nullptr)->send_from_any_thread(*this);
}

void close_in_background(int descriptor) {
  Reactor::current().pool(Pool::general).submit(*new CloseJob(descriptor));
}

}  // namespace ramjet
