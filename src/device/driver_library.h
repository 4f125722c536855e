#pragma once

#include <dlfcn.h>

namespace feedline {

/// One of the driver's libraries. They are found at run time, so that the same binary starts on a
/// machine without them, and are never unloaded.
class DriverLibrary {
 public:
  explicit DriverLibrary(const char* name) : handle_(dlopen(name, RTLD_NOW | RTLD_LOCAL)) {}

  /// Calls a function that returns a status, where 0 is success. -1 if it is missing.
  template <typename... Arguments>
  class Function {
   public:
    Function(const DriverLibrary& library, const char* name)
        : address_(library.handle_ != nullptr ? dlsym(library.handle_, name) : nullptr) {}

    int operator()(Arguments... arguments) const {
      if (address_ == nullptr) return -1;
      return reinterpret_cast<int (*)(Arguments...)>(address_)(arguments...);
    }

   private:
    void* address_;
  };

 private:
  void* handle_;
};

}  // namespace feedline
