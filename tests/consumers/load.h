#pragma once

#include <string>

/// Runs an epoch, and returns Feedline's version. Throws if a batch is wrong.
std::string load_an_epoch();
