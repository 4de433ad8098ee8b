#include "store/index/note.h"
#include "store/checksum.h"

namespace ramjet::store::index {
namespace {

constexpr std::int32_t format_version = 1;

}  // namespace

void Note::drop_files_below(LogOffset start) {
  while (has_files_below(start)) files.erase(files.begin());
  if (files.empty()) *this = {.geometry = geometry, .position = position};
}

std::string encode_note(const Note& note) {
  Buffer out;
  out.append_big_endian(format_version);
  out.append_big_endian(note.geometry.slots);
  out.append_big_endian(note.geometry.entries);
  out.append_big_endian(note.position.record);
  out.append_big_endian(note.position.keys_done);
  out.append_big_endian(note.entries_crc);
  out.append_big_endian(static_cast<std::uint8_t>(note.is_sealed));
  for (const FileSummary& file : note.files) {
    out.append_big_endian(file.name);
    append_header(out, file.header);
  }
  return with_checksum(std::move(out));
}

Result<Note> decode_note(std::string_view bytes) {
  const auto contents = without_checksum(bytes);
  if (!contents) return fail(std::errc::bad_message, "its checksum does not match");
  protocol::ByteReader reader(*contents);
  if (const auto version = reader.number<std::int32_t>(); version != format_version) {
    return fail(std::errc::bad_message, "its format version is {}, not {}", version,
                format_version);
  }

  Note note{.geometry = {reader.number<std::uint32_t>(), reader.number<std::uint32_t>()},
            .position = {reader.number<LogOffset>(), reader.number<std::uint32_t>()},
            .entries_crc = reader.number<std::uint32_t>(),
            .is_sealed = reader.number<std::uint8_t>() != 0};
  while (!reader.rest().empty()) {
    note.files.push_back({reader.number<FileName>(), read_header(reader)});
  }
  if (reader.overran()) return fail(std::errc::bad_message, "it ends too soon");
  return note;
}

}  // namespace ramjet::store::index
