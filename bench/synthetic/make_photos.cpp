// Writes a folder of photograph-like JPEGs, in ImageNet's usual sizes, for when there is no data.
#include <CLI/CLI.hpp>
#include <array>
#include <filesystem>
#include <fstream>
#include <iostream>

#include "synthetic/jpeg_writer.h"

namespace fl = feedline;

int main(int argc, char** argv) try {
  std::string root;
  int count = 400;
  bool large = false;
  CLI::App app("Writes photograph-like JPEGs into ten class folders.");
  app.add_option("folder", root)->required();
  app.add_option("--count", count)->check(CLI::PositiveNumber)->capture_default_str();
  app.add_flag("--12mp", large, "4000x3000 at 4:2:0, as from a phone");
  CLI11_PARSE(app, argc, argv);

  constexpr std::array<fl::Size, 3> kSizes = {{{375, 500}, {333, 500}, {500, 375}}};
  for (int index = 0; index < count; ++index) {
    const auto folder = std::filesystem::path(root) / ("class_" + std::to_string(index % 10));
    std::filesystem::create_directories(folder);
    std::ofstream file;
    file.exceptions(std::ios::failbit | std::ios::badbit);
    file.open(folder / (std::to_string(index) + ".jpg"), std::ios::binary);
    file << fl::synthetic::encode_jpeg(
        fl::synthetic::make_photo(large ? fl::Size(3000, 4000) : kSizes.at(index % 3), index),
        {.quality = large ? 92 : 95,
         .luma_sampling = large || index % 4 == 0 ? 2 : 1,
         .optimize_tables = true});
    file.close();
  }
  return 0;
} catch (const std::exception& error) {
  std::cerr << "could not write the images: " << error.what() << '\n';
  return 1;
}
