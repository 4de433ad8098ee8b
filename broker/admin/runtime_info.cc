#include "broker/admin/runtime_info.h"

#include <absl/strings/ascii.h>
#include <absl/time/time.h>
#include <fmt/format.h>

#include "protocol/bodies/routes.h"
#include "protocol/code_names.h"
#include "protocol/text.h"
#include "runtime/usage.h"
#include "store/holding.h"

namespace ramjet::broker {
namespace {

class Figures {
 public:
  void add(std::string_view key, const auto& value) {
    values_.table[std::string(key)] = fmt::to_string(value);
  }
  protocol::BodyResponse body() const { return {to_json(values_)}; }

 private:
  protocol::KeyValues values_;
};

/// "1.5 GiB"
std::string in_binary_units(std::uint64_t bytes) {
  if (bytes < 1_KiB) return fmt::format("{} B", bytes);
  double number = static_cast<double>(bytes) / 1_KiB;
  const char* prefix = "KMGTPE";
  for (; number >= 1_KiB; ++prefix) number /= 1_KiB;
  return fmt::format("{:.1f} {}iB", number, *prefix);
}

/// It may read the time zone's file.
Duration since_midnight() {
  const absl::TimeZone zone = absl::LocalTimeZone();
  const absl::Time time = absl::Now();
  return absl::ToChronoNanoseconds(time - absl::FromCivil(absl::ToCivilDay(time, zone), zone));
}

void add_identity(Figures& figures, const Vitals& vitals) {
  const std::int64_t seconds = (wall_time_ms() - vitals.started_ms) / 1000;
  figures.add("bootTimestamp", vitals.started_ms);
  figures.add("runtime",
              fmt::format("[ {} days, {} hours, {} minutes, {} seconds ]", seconds / 86'400,
                          seconds / 3600 % 24, seconds / 60 % 60, seconds % 60));
  figures.add("brokerActive", vitals.replication.is_master);
  figures.add("brokerVersion", protocol::our_version);
  figures.add("brokerVersionDesc",
              absl::AsciiStrToUpper(protocol::name_of_version(protocol::our_version)));
}

void add_store(Figures& figures, const Vitals& vitals) {
  const store::Statistics& store = vitals.store;
  figures.add("commitLogMinOffset", vitals.replication.log_start);
  figures.add("commitLogMaxOffset", vitals.replication.confirmed_end);
  figures.add("earliestMessageTimeStamp", vitals.oldest_message_ms.value_or(-1));
  figures.add("remainHowManyDataToFlush",
              in_binary_units(std::max<std::int64_t>(0, store.log_end - store.synced_end)));
  figures.add("commitLogDiskRatio", vitals.disk_used_ratio().value_or(-1));
  figures.add("consumeQueueDiskRatio", vitals.disk_used_ratio().value_or(-1));
  if (const auto& disk = vitals.disk) {
    figures.add("commitLogDirCapacity",
                fmt::format("Total : {}, Free : {}.",
                            in_binary_units(disk->used_bytes + disk->available_bytes),
                            in_binary_units(disk->available_bytes)));
  }
  figures.add("ramjetLogEnd", store.log_end);
  figures.add("ramjetSyncedOffset", store.synced_end);
  figures.add(protocol::writer_busy_micros_key, store.writer_busy_time / 1us);
  figures.add(protocol::writer_own_micros_key, store.writer_own_time / 1us);
  figures.add(protocol::sync_micros_key, store.sync_times.sum);
}

void add_traffic(Figures& figures, const Vitals& vitals, Rates& rates, Duration today) {
  // Over ten seconds, a minute and ten minutes.
  const auto add_tps = [&](std::string_view key, auto count_within) {
    std::vector<double> tps;
    for (const Duration window : {10s, 60s, 600s}) {
      tps.push_back(static_cast<double>(count_within(window)) / (rates.covered(window) / 1.0s));
    }
    figures.add(key, fmt::format("{:.2f}", fmt::join(tps, " ")));
  };
  const auto found = [&](Duration window) { return rates.within(rates.out(), window).requests; };
  const auto missed = [&](Duration window) {
    return rates.within(rates.empty_pulls(), window).messages;
  };
  add_tps("putTps", [&](Duration window) { return rates.within(rates.in(), window).messages; });
  add_tps("getFoundTps", found);
  add_tps("getMissTps", missed);
  add_tps("getTotalTps", [&](Duration window) { return found(window) + missed(window); });
  // The second is 4.9's spelling.
  for (const char* key : {"getTransferredTps", "getTransferedTps"}) {
    add_tps(key, [&](Duration window) { return rates.within(rates.out(), window).messages; });
  }
  for (const auto& [way, history] : {std::pair("Put", &rates.in()), {"Get", &rates.out()}}) {
    const auto total_at = [&](std::string_view time, Duration ago) {
      figures.add(fmt::format("msg{}Total{}", way, time),
                  (history->total() - rates.within(*history, ago)).messages);
    };
    total_at("TodayNow", 0s);
    total_at("TodayMorning", today);
    total_at("YesterdayMorning", today + 24h);
  }
  const Flow in = rates.in().total();
  figures.add("putMessageTimesTotal", in.messages);
  figures.add("putMessageSizeTotal", in.bytes);
  figures.add(
      "putMessageAverageSize",
      static_cast<double>(in.bytes) / static_cast<double>(std::max<std::int64_t>(1, in.messages)));
  figures.add("putMessageFailedTimes", vitals.pressure.failed + vitals.pressure.overloaded);
  figures.add("putMessageEntireTimeMax", vitals.send_latencies().max / 1000);
  figures.add("getMessageEntireTimeMax", vitals.pull_latencies().max / 1000);
  // As RocketMQ has it before it knows. The metrics have the distribution.
  figures.add("putMessageDistributeTime", "null");

  figures.add("timerCongestNum", vitals.pending_timers);
  figures.add("timerReadBehind", vitals.timer_delay_ms / 1000);
  figures.add("timerEnqueueTps", rates.per_second(rates.into(store::timer_topic)) +
                                     rates.per_second(rates.into(store::level_topic)));
  figures.add("timerDequeueTps", rates.per_second(&rates.releases()));
}

void add_cores(Figures& figures, const std::vector<Duration>& busy_times) {
  std::string list;
  for (const Duration time : busy_times)
    list += fmt::format("{}{}", list.empty() ? "" : ",", time / 1us);
  figures.add(protocol::core_busy_micros_key, list);
}

/// Tools fail without these. They measure waits for threads, locks and buffers that Ramjet lacks.
void add_absent_waits(Figures& figures) {
  for (const char* pool : {"send", "pull", "litePull", "query", "ack"}) {
    for (const char* figure : {"Size", "Capacity", "HeadWaitTimeMills"}) {
      figures.add(fmt::format("{}ThreadPoolQueue{}", pool, figure), 0);
    }
  }
  for (const char* key :
       {"pageCacheLockTimeMills", "dispatchBehindBytes", "dispatchMaxBuffer", "timerOffsetBehind",
        "remainTransientStoreBufferNumbs", "startAcceptSendRequestTimeStamp"}) {
    figures.add(key, 0);
  }
}

}  // namespace

void RuntimeInfo::register_with(protocol::Router& router) {
  route<protocol::GetRuntimeInfoRequest, protocol::GetRatesRequest, protocol::GetHaStatusRequest>(
      router);
}

Answer RuntimeInfo::answer(protocol::GetRuntimeInfoRequest /*request*/) {
  const Duration today = co_await run_blocking(since_midnight);
  const Vitals vitals = co_await gauges_.read();
  co_await rates_.refresh();
  Figures figures;
  add_identity(figures, vitals);
  add_store(figures, vitals);
  add_traffic(figures, vitals, rates_, today);
  add_absent_waits(figures);
  add_cores(figures, co_await core_busy_times());
  co_return figures.body();
}

Answer RuntimeInfo::answer(protocol::GetRatesRequest request) {
  co_await rates_.refresh();
  const std::string_view name = request.name;
  const std::string_view key = request.key;
  const std::string_view kind = name.substr(0, name.rfind('_'));
  const std::size_t at = key.find('@');
  const History* history = nullptr;
  if (kind == "TOPIC_PUT") history = rates_.into(key);
  if (at < key.size() - 1) {
    if (kind == "GROUP_GET") history = rates_.out_of(key.substr(0, at), key.substr(at + 1));
    if (name == "SNDBCK_PUT_NUMS")
      history = rates_.back_from(key.substr(0, at), key.substr(at + 1));
  }
  if (kind == "BROKER_PUT" && key == options_.cluster) history = &rates_.in();
  if (kind == "BROKER_GET" && key == options_.cluster) history = &rates_.out();
  if (history == nullptr || !(name.ends_with("_NUMS") || name.ends_with("_SIZE"))) {
    co_return fail(protocol::ResponseCode::system_error, "there are no figures for {} of {}",
                   protocol::excerpt(name), protocol::excerpt(key));
  }

  co_return protocol::BodyResponse{protocol::write_object([&](protocol::JsonWriter& json) {
    for (const auto& [member, window] :
         {std::pair("statsDay", 1440min), {"statsHour", 60min}, {"statsMinute", 1min}}) {
      const Flow flow = rates_.within(*history, window);
      const std::int64_t sum = name.ends_with("_SIZE") ? flow.bytes : flow.messages;
      json.key(member).object([&] {
        json.member("avgpt", static_cast<double>(sum) /
                                 static_cast<double>(std::max<std::int64_t>(1, flow.requests)));
        json.member("sum", sum);
        json.member("tps", static_cast<double>(sum) / (rates_.covered(window) / 1.0s));
      });
    }
  })};
}

Answer RuntimeInfo::answer(protocol::GetHaStatusRequest /*request*/) {
  const protocol::ReplicationStatus status = (co_await gauges_.read()).replication;
  const auto is_in_sync = [&](const protocol::ReplicationStatus::Replica& replica) {
    // RocketMQ's haMaxGapNotInSync.
    if (status.in_sync.empty()) return status.log_end - replica.log_end < std::int64_t{256_MiB};
    return std::ranges::count(status.in_sync, replica.id) > 0;
  };
  co_return protocol::BodyResponse{protocol::write_object([&](protocol::JsonWriter& json) {
    json.member("master", status.is_master);
    json.member("masterCommitLogMaxOffset", status.is_master ? status.log_end : 0);
    json.member("inSyncSlaveNums", std::ranges::count_if(status.replicas, is_in_sync));
    json.key("haConnectionInfo").array([&] {
      for (const auto& replica : status.replicas) {
        json.object([&] {
          json.member("addr", replica.address);
          json.member("diff", status.log_end - replica.log_end);
          json.member("inSync", is_in_sync(replica));
          json.member("slaveAckOffset", replica.log_end);
        });
      }
    });
    json.key("haClientRuntimeInfo").object([&] {
      json.member("activated", !status.is_master && status.is_healthy);
      if (!status.master_address.empty()) json.member("masterAddr", status.master_address);
      json.member("maxOffset", status.is_master ? 0 : status.log_end);
    });
  })};
}

}  // namespace ramjet::broker
