#pragma once

#include <deque>
#include <string>
#include <variant>
#include <vector>

#include "broker/replication/elected/dossier_file.h"
#include "broker/replication/elected/machine/host.h"
#include "runtime/gate.h"

namespace ramjet::store {
class ReplicatedLog;
}

namespace ramjet::election {

/// Does a member's work on its log and its dossier, in order. What is safe depends on that order,
/// so a chore that fails is tried again until it succeeds, unless it only serves a link.
class Chores {
 public:
  struct Take {
    LinkId link{};
    LogOffset offset = 0;
    std::vector<std::string_view> pieces;
  };
  struct Compare {
    LinkId link{};
    LogOffset offset = 0;
    std::string_view bytes;
  };
  struct FinishTaking {};
  struct Truncate {
    LogOffset offset = 0;
  };
  struct StartAt {
    LogOffset offset = 0;
  };
  struct Save {
    Dossier dossier;
  };
  using Chore = std::variant<Take, Compare, FinishTaking, Truncate, StartAt, Save>;

  class Client {
   public:
    virtual void on_chores_done() = 0;
    virtual void on_mismatch(LinkId link) = 0;
    virtual void on_link_unserved(LinkId link) = 0;

   protected:
    ~Client() = default;
  };

  Chores(store::ReplicatedLog& log, DossierFile& file, Client& client)
      : log_(log), file_(file), client_(client) {}

  void start();
  /// Does what is left, up to the first failure.
  Task<void> stop();

  /// A link's Takes that wait together are one write.
  void add(Chore chore);

  /// Resumes when no chore uses bytes that it does not own.
  Task<void> await_borrowed_bytes();

  /// Why the disk does not do its work, or nothing.
  const std::string& trouble() const { return trouble_; }

 private:
  Task<void> work();
  Task<Result<void>> perform(const Chore& chore);
  Task<Result<void>> compare(const Compare& chore);

  store::ReplicatedLog& log_;
  DossierFile& file_;
  Client& client_;
  std::deque<Chore> waiting_;
  std::size_t borrowers_ = 0;
  std::string trouble_;
  Condition added_;
  Condition returned_;
  Cancellation stopping_;
  Gate working_;
};

}  // namespace ramjet::election
