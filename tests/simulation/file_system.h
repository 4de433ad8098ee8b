#pragma once

#include <deque>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "tests/simulation/contents.h"

namespace ramjet::simulation {

/// A file or a directory. It lasts as long as its file system, since a power cut may undo its
/// removal.
struct Node {
  using Entries = std::map<std::string, Node*, std::less<>>;

  /// Nowhere, without a directory.
  struct Place {
    Node* directory = nullptr;
    std::string name;
  };

  /// Where it is and what is in it, as programs see that or as the disk has it.
  struct Links {
    Place place;
    Entries entries;
  };

  bool is_directory = false;
  Links cached;
  Links durable;
  Contents contents;
  unsigned times_open = 0;
  bool is_locked = false;
};

/// What a kernel and a disk hold between them. Each creation, renaming or removal is atomic, but
/// until its directory is synced it may be lost, whatever becomes of those before and after it.
/// Paths are relative, and have no "..".
class FileSystem {
 public:
  /// Counts changes to directories.
  using Moment = std::uint64_t;

  FileSystem();

  /// Null if it is missing.
  Node* find(std::string_view path);
  /// Has no directory if that is missing.
  Node::Place place_of(std::string_view path);
  /// Nothing if it is missing.
  std::optional<std::string> read(std::string_view path);
  /// The paths of all the files under a directory.
  std::vector<std::string> files_under(const std::string& directory);

  Node& create(Node::Place place, bool is_directory);
  /// Takes the place of whatever is there.
  void move(Node& node, Node::Place place);
  void remove(Node& node) { move(node, {}); }

  Moment moment() const { return moment_; }
  void sync(const Node& directory, Moment begun);

  /// No file may be open.
  void cut_power(Luck of_entries, Luck of_contents);

  /// A directory takes one, and a removed file keeps its own while it is open.
  std::uint64_t used_sectors() const;

 private:
  struct Move {
    Moment moment = 0;
    Node* node = nullptr;
    Node* from = nullptr;
    Node::Place to;

    bool changes(const Node& directory) const {
      return from == &directory || to.directory == &directory;
    }
  };

  static void link(Node::Links Node::* view, Node& node, const Node::Place& place);

  /// The first is the root.
  std::deque<Node> nodes_;
  std::vector<Move> unsynced_;
  Moment moment_ = 0;
};

}  // namespace ramjet::simulation
