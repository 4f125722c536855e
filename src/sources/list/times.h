// The times by which a list's rows choose parts of videos and sounds.
#pragma once

#include "sources/list/rows.h"

namespace feedline {

/// In seconds. NaN leaves that side open.
struct FilePart {
  double start;
  double end;
};

/// Of the current row. Throws ConfigError for a cell that is no time.
FilePart read_part(const ListReader& rows);

}  // namespace feedline
