#pragma once

#include <string>
#include <vector>

#include "codecs/bytes.h"

namespace feedline::test {

/// Uses any bytes as an image and as a mask, and requires that they are either decoded or refused
/// with a DataError; that a crop agrees with the whole; and that no pixel is left from earlier use
/// of the scratch memory.
void exercise_image(Bytes file);

/// Returns `seeds`, which it requires to decode as images or masks, so that they cannot rot.
std::vector<std::string> checked_images(std::vector<std::string> seeds);

}  // namespace feedline::test
