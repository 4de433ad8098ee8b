#include "runtime/runtime.h"

#include <pthread.h>
#include <sys/eventfd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <latch>
#include <thread>
#include <vector>

#include "runtime/cpus.h"
#include "runtime/gate.h"
#include "runtime/log.h"
#include "runtime/reactor.h"

namespace ramjet {
namespace {

class MainJob final : public Job {
 public:
  MainJob(Task<void> main, std::latch& ended) : main_(std::move(main)), ended_(ended) {}

  void run() override { gate_.spawn(run_and_report()); }

 private:
  Task<void> run_and_report() {
    co_await main_;
    ended_.count_down();
  }

  Task<void> main_;
  std::latch& ended_;
  Gate gate_;
};

class StopJob final : public Job {
 public:
  void run() override { Reactor::current().stop(); }
};

Result<void> add_reactors(Machine& machine, unsigned cores, Engine engine) {
  for (CoreId core = 0; core < cores; ++core) {
    Descriptor wake_up(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));
    if (!wake_up.valid()) return fail_with_errno(errno, "cannot create an eventfd");
    auto made = engine == Engine::epoll ? make_epoll_engine(wake_up.number())
                                        : make_uring_engine(wake_up.number());
    if (!made) return pass_on(made);
    machine.reactors.push_back(
        std::make_unique<Reactor>(machine, core, cores, std::move(wake_up), std::move(*made)));
  }
  return {};
}

void run_core(Reactor& reactor, const std::vector<unsigned>& cpus, bool pin) {
  pthread_setname_np(pthread_self(), fmt::format("{}{}", core_thread_prefix, reactor.id()).c_str());
  reactor.engine().keep_workers_to(cpus);
  if (pin && !cpus.empty()) {
    const auto pinned = pin_this_thread({&cpus[reactor.id() % cpus.size()], 1});
    if (!pinned) log::warn("{}", pinned.error().message);
  }
  reactor.run();
}

}  // namespace

struct Runtime::State {
  log::BackgroundWriter log_writer;
  Machine machine;
  Engine engine = Engine::io_uring;
  bool pin = false;
};

Runtime::Runtime(std::unique_ptr<State> state) : state_(std::move(state)) {}
Runtime::~Runtime() = default;

Engine Runtime::engine() const { return state_->engine; }
unsigned Runtime::cores() const { return static_cast<unsigned>(state_->machine.reactors.size()); }

Result<std::unique_ptr<Runtime>> Runtime::create(const RuntimeOptions& options) {
  // A closed log pipe or a file size limit must be an error to handle, not the end of the process.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  raise_descriptor_limit();

  auto state = std::make_unique<State>();
  state->pin = options.pin;
  state->engine = options.engine == Engine::epoll ? Engine::epoll : Engine::io_uring;
  const unsigned cores =
      options.cores != 0 ? options.cores : std::min(usable_cpu_count(), RuntimeOptions::max_cores);

  // Without a CPU of its own, a core would spin at another's cost.
  state->machine.spins = options.spin && options.pin && cores <= usable_cpu_count();

  auto added = add_reactors(state->machine, cores, state->engine);
  if (!added && options.engine == Engine::automatic) {
    log::warn("using the slower epoll engine: {}", added.error().message);
    state->machine.reactors.clear();
    state->engine = Engine::epoll;
    added = add_reactors(state->machine, cores, state->engine);
  }
  if (!added) return pass_on(added);
  return std::unique_ptr<Runtime>(new Runtime(std::move(state)));
}

void Runtime::run(Task<void> main) {
  const auto& reactors = state_->machine.reactors;
  const std::vector<unsigned> cpus = allowed_cpus();
  std::vector<std::thread> threads;
  for (const auto& reactor : reactors) {
    threads.emplace_back(run_core, std::ref(*reactor), cpus, state_->pin);
  }

  std::latch ended(1);
  MainJob main_job(std::move(main), ended);
  reactors.front()->send_from_any_thread(main_job);
  ended.wait();

  std::vector<StopJob> stops(reactors.size());
  for (const auto& reactor : reactors) reactor->send_from_any_thread(stops[reactor->id()]);
  for (std::thread& thread : threads) thread.join();
}

}  // namespace ramjet
