// Usage: program EXPECTED_VERSION
#include <iostream>

#include "load.h"

int main(int argc, char** argv) {
  const std::string version = load_an_epoch();
  std::cout << "Feedline " << version << '\n';
  return argc == 2 && version == argv[1] ? 0 : 1;
}
