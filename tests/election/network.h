#pragma once

#include <array>
#include <deque>
#include <list>
#include <optional>
#include <string>

#include "broker/replication/elected/machine/host.h"
#include "tests/election/timeline.h"

namespace ramjet::election {

inline constexpr int max_machines = 6;

/// TCP between machines: each direction of a link keeps its order, and waits out a partition.
class Network {
 public:
  class Port {
   public:
    /// Else it is paused, or has no power.
    virtual bool is_attentive() const = 0;
    virtual bool is_listening() const = 0;
    virtual void receive(LinkId link, const Message& message) = 0;
    virtual void lose(LinkId link) = 0;

   protected:
    ~Port() = default;
  };

  explicit Network(Timeline& timeline) : timeline_(timeline) {}

  void plug_in(int machine, Port& port) { ports_.at(machine) = &port; }

  LinkId dial(int from, int to);
  /// A Data carries `bytes`.
  void send(LinkId from, const Message& message, std::string bytes = {});
  void hang_up(LinkId link);
  bool is_open(LinkId link) { return end_of(link).state == State::open; }
  /// Whether both ends are open, and can hear each other.
  bool is_working(LinkId link);

  /// Without power, the peers are not told.
  void close_all_of(int machine, bool tells_peers);
  /// As a firewall might: both ends are told.
  void reset_one();

  void cut(int from, int to) { is_cut_.at(from).at(to) = true; }
  void heal();
  /// Call it when a port is attentive again.
  void resume();

  Duration longest_delay = 1ms;
  /// For all that goes to that machine.
  std::array<Duration, max_machines> extra_delay{};
  std::uint64_t packets = 0;

 private:
  enum class State : std::uint8_t { unaccepted, open, closed };

  struct Packet {
    /// Nothing at the end of the stream.
    std::optional<Message> message;
    std::string bytes;
    Instant due;
  };

  struct End {
    int machine = 0;
    State state = State::unaccepted;
    std::list<Packet> inbound;
    bool is_flowing = false;
  };

  static LinkId other(LinkId link) { return LinkId{static_cast<std::uint64_t>(link) ^ 1U}; }
  End& end_of(LinkId link) { return ends_[static_cast<std::size_t>(link)]; }
  void post(LinkId to, Packet packet);
  void flow(LinkId to);
  void deliver(LinkId to);

  Timeline& timeline_;
  std::array<Port*, max_machines> ports_{};
  std::array<std::array<bool, max_machines>, max_machines> is_cut_{};
  /// By LinkId, in pairs. The first pair is for LinkId::none.
  std::deque<End> ends_{2};
};

}  // namespace ramjet::election
