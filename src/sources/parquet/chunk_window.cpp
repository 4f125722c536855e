#include "sources/parquet/chunk_window.h"

#include <algorithm>
#include <span>

#include "core/sample_limits.h"
#include "feedline/error.h"
#include "sources/parquet/compression.h"

namespace feedline::parquet {
namespace {

/// Writers aim at pages of 1 MiB, and overshoot by a cell.
constexpr std::int64_t kLargestSmallPage = 2 << 20;
constexpr std::int64_t kPieceBytes = 4 << 20;
/// A piece of fewer cells takes longer than the round trips that it saves.
constexpr std::int64_t kFewestCellsInPiece = 8;

}  // namespace

std::string_view ChunkWindow::view(std::int64_t offset, std::int64_t count) {
  if (offset < chunk_.start || count > chunk_.end - offset) throw DataError(kDamagedPage);
  if (count == 0) return {};
  const ByteRange range = {offset, offset + count};
  if (!piece_.holds(range)) {
    check_byte_limit(count);
    context_.check_cancelled();
    const bool is_done = remote_ != nullptr && (find_in_disk_cache(range) ||
                                                (has_small_pages() && try_fetch_ahead(range)));
    if (!is_done) read({offset, std::min(range.end + kSpareBytes, chunk_.end)});
  }
  keep(range);
  return piece_.at(range);
}

void ChunkWindow::pass_over(ByteRange cell) {
  const bool is_worth_it = has_small_pages() || cell.size() <= kPieceBytes / kFewestCellsInPiece;
  if (is_fetched_ && !piece_.holds(cell) && is_worth_it) try_fetch_ahead(cell);
  keep(cell);
}

void ChunkWindow::keep(ByteRange range) {
  const bool is_repeat = range.start == last_kept_.start && range.end == last_kept_.end;
  if (!is_fetched_ || is_repeat || !piece_.holds(range)) return;
  remote_->keep(range.start, std::as_bytes(std::span(piece_.at(range))));
  last_kept_ = range;
}

bool ChunkWindow::has_small_pages() const {
  return pages_.size() <= kLargestSmallPage;
}

bool ChunkWindow::find_in_disk_cache(ByteRange range) {
  is_fetched_ = false;
  piece_ = {range.start, std::string(range.size(), '\0')};
  return remote_->try_read(range.start, std::as_writable_bytes(std::span(piece_.bytes)),
                           context_.waiting(false));
}

bool ChunkWindow::try_fetch_ahead(ByteRange needed) {
  const PageCache::Turn turn(cache_);
  if (!turn.is_granted() && !(has_small_pages() && remote_->has_room_to_keep())) return false;
  context_.check_cancelled();
  const std::int64_t end = std::max(needed.end, std::min(pages_.end, needed.start + kPieceBytes));
  read({needed.start, std::min(end + kSpareBytes, chunk_.end)});
  return true;
}

void ChunkWindow::read(ByteRange range) {
  is_fetched_ = false;
  piece_.start = range.start;
  piece_.bytes.resize(range.size());
  const std::span into = std::as_writable_bytes(std::span(piece_.bytes));
  if (remote_ != nullptr) {
    remote_->read_uncached(range.start, into, context_);
  } else {
    static_cast<void>(file_.try_read(range.start, into, context_));
  }
  is_fetched_ = remote_ != nullptr;
}

}  // namespace feedline::parquet
