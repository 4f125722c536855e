// The main function of the examples that show a recipe.
#pragma once

#include <feedline/feedline.h>

#include <functional>
#include <iostream>
#include <string>
#include <vector>

using Recipe = std::function<std::vector<feedline::AnyOp>(int classes)>;

/// Takes FOLDER [DEVICE], and prints the plan and the shapes of `fields` for one epoch.
inline int run_recipe(int argc, char** argv, const Recipe& recipe,
                      const std::vector<std::string>& fields) try {
  if (argc < 2) throw feedline::ConfigError(std::string("usage: ") + argv[0] + " FOLDER [DEVICE]");
  const feedline::ImageFolder source(argv[1]);
  feedline::Loader loader(
      source, recipe(static_cast<int>(source.classes().size())),
      {.batch_size = 64, .shuffle = true, .device = argc > 2 ? argv[2] : "auto"});
  std::cout << loader.explain();

  for (const feedline::Batch& batch : loader.epoch()) {
    for (const std::string& field : fields) {
      std::cout << field << ':';
      for (const std::int64_t extent : batch[field].shape()) std::cout << ' ' << extent;
      std::cout << '\n';
    }
  }
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
