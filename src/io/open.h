// The one way to open a file that holds many samples, whether it lies on a disk or on a server.
#pragma once

#include "io/remote/object.h"

namespace feedline {

/// Opens a path or an address. `store` must outlive the result.
inline std::shared_ptr<const Input> open_input(const std::string& place, InputUse use,
                                               const RemoteStore& store,
                                               const ReadContext& context = {}) {
  if (!is_address(place)) return std::make_shared<LocalInput>(place, use);
  return std::make_shared<RemoteObject>(store, Address::parse(place), use, context);
}

}  // namespace feedline
