#pragma once

#include <memory>
#include <vector>

#include "runtime/core.h"
#include "runtime/gate.h"
#include "runtime/memory.h"
#include "runtime/units.h"
#include "store/store.h"

namespace ramjet::broker {

/// One core's way into the log for sends: all that a loop turn adds travels to the writer as one
/// batch, and comes back to be used again. Each run has a Receipt, which goes to
/// `owner.settle(receipt, batch, run)` once the run has its outcome. Await drain() at the end.
template <typename Owner, typename Receipt>
class Appender {
 public:
  Appender(store::Store& store, Owner& owner) : store_(store), owner_(owner) {}

  /// Yields the batch, for the caller to add the run's records before it awaits anything.
  store::AppendBatch& begin_run(store::QueueId queue, Receipt receipt) {
    if (loading_ == nullptr) trips_.spawn(make_trip());
    loading_->receipts.push_back(std::move(receipt));
    loading_->batch.begin_run(queue);
    return loading_->batch;
  }

  Task<void> drain() { co_await trips_.drain(); }

 private:
  struct Load {
    Load() { batch.may_be_dismissed = true; }

    store::AppendBatch batch;
    std::vector<Receipt> receipts;
  };

  static constexpr std::size_t max_spare_loads = 8;

  Task<void> make_trip() {
    if (spare_loads_.empty()) spare_loads_.push_back(std::make_unique<Load>());
    std::unique_ptr<Load> load = std::move(spare_loads_.back());
    spare_loads_.pop_back();
    spare_bytes_ -= load->batch.capacity_bytes();

    loading_ = load.get();
    co_await end_of_turn();
    loading_ = nullptr;

    load->batch.gather_queues();
    co_await store_.append(load->batch);
    for (std::size_t i = 0; i < load->receipts.size(); ++i) {
      owner_.settle(load->receipts[i], load->batch, load->batch.runs()[i]);
    }

    load->receipts.clear();
    load->batch.clear();
    if (spare_loads_.size() < max_spare_loads &&
        spare_bytes_ + load->batch.capacity_bytes() <= max_spare_bytes_) {
      spare_bytes_ += load->batch.capacity_bytes();
      spare_loads_.push_back(std::move(load));
    }
  }

  store::Store& store_;
  Owner& owner_;
  const std::size_t max_spare_bytes_ = memory_share(std::size_t{16} * core_count(), 1_MiB, 8_MiB);
  std::size_t spare_bytes_ = 0;
  Load* loading_ = nullptr;
  std::vector<std::unique_ptr<Load>> spare_loads_;
  Gate trips_;
};

}  // namespace ramjet::broker
