// Measures how fast a data set loads. `feedline bench` is its twin in Python.
#include <feedline/detail/source_access.h>
#include <feedline/feedline.h>
#include <feedline/sources/image_list.h>
#include <feedline/sources/tar_shards.h>

#include <CLI/CLI.hpp>
#include <chrono>
#include <cstdio>
#include <ctime>
#include <fstream>
#include <iostream>
#include <nlohmann/json.hpp>
#include <thread>

namespace fl = feedline;

namespace {

using Clock = std::chrono::steady_clock;
using Report = nlohmann::ordered_json;

struct Options {
  std::vector<std::string> paths;
  std::string root;
  std::optional<std::string> path_column;
  std::optional<std::string> label_column;
  std::string recipe = "train";
  int batch_size = 50;
  std::optional<int> threads;
  std::optional<int> prefetch;
  std::string device = "auto";
  std::string dtype = "float32";
  std::string layout = "NCHW";
  double seconds = 5;
  int epochs = 0;
  double step_ms = 0;
  bool downscale = false;
  bool no_seek_index = false;
  std::string cache_dir;
  bool json = false;
};

void add_flags(CLI::App& app, Options& options) {
  app.option_defaults()->always_capture_default();
  app.add_option("path", options.paths, "A folder of images, a list file, or tar shards")
      ->required();
  app.add_option("--root", options.root, "Where a list's paths start; by default, its own folder");
  app.add_option("--path-column", options.path_column, "A list's column, by name or from 0");
  app.add_option("--label-column", options.label_column, "Likewise");
  app.add_option("--recipe", options.recipe, "Random crop and flip, or centre crop")
      ->check(CLI::IsMember({"train", "val"}));
  app.add_option("--batch-size", options.batch_size);
  app.add_option("--threads", options.threads, "By default, all that this process may use");
  app.add_option("--prefetch", options.prefetch);
  app.add_option("--device", options.device);
  app.add_option("--dtype", options.dtype);
  app.add_option("--layout", options.layout);
  app.add_option("--seconds", options.seconds, "How long to measure")
      ->check(CLI::NonNegativeNumber);
  app.add_option("--epochs", options.epochs, "Measure so many epochs instead")
      ->check(CLI::NonNegativeNumber);
  app.add_option("--step-ms", options.step_ms,
                 "Sleep this long for each batch, as a training step would")
      ->check(CLI::NonNegativeNumber);
  app.add_flag("--downscale", options.downscale, "Start the recipe with Decode(downscale=True)");
  app.add_flag("--no-seek-index", options.no_seek_index, "Keep no seek index");
  app.add_option("--cache-dir", options.cache_dir, "Where indexes are kept");
  app.add_flag("--json", options.json, "Print JSON instead of a table");
}

std::optional<fl::ListColumn> to_column(const std::optional<std::string>& text) {
  int position = 0;
  if (text && CLI::detail::lexical_cast(*text, position)) return position;
  return text;
}

fl::AnySource open_source(const Options& options) {
  const std::string& path = options.paths.front();
  using fl::detail::SourceType;
  const SourceType type = fl::detail::guess_source_type(path);
  if (type == SourceType::kParquet)
    return fl::Parquet(options.paths, {.cache_dir = options.cache_dir});
  if (type == SourceType::kTFRecords)
    return fl::TFRecords(options.paths, {.cache_dir = options.cache_dir});
  if (type == SourceType::kTarShards || options.paths.size() > 1) {
    return fl::TarShards(options.paths, {.cache_dir = options.cache_dir});
  }
  if (type == SourceType::kImageFolder) return fl::ImageFolder(path);
  return fl::ImageList(path, {.root = options.root,
                              .path = to_column(options.path_column),
                              .label = to_column(options.label_column)});
}

std::vector<fl::AnyOp> recipe(const Options& options) {
  const fl::Decode decode({.downscale = options.downscale});
  const fl::Normalize normalize({0.485, 0.456, 0.406}, {0.229, 0.224, 0.225}, options.dtype);
  if (options.recipe == "train")
    return {decode, fl::RandomResizedCrop(224), fl::RandomHorizontalFlip(), normalize};
  return {decode, fl::Resize(256), fl::CenterCrop(224), normalize};
}

/// getrusage's peak would include that of the parent process.
double peak_memory_mb() {
  std::ifstream status("/proc/self/status");
  double kibibytes = 0;
  for (std::string word; status >> word;) {
    if (word == "VmHWM:") status >> kibibytes;
  }
  return kibibytes * 1024 / 1e6;
}

Report measure(const Options& options) {
  const fl::AnySource source = open_source(options);
  // The clock runs from before the loader exists, so that nothing prefetched is counted for free.
  const Clock::time_point start = Clock::now();
  const std::clock_t cpu_start = std::clock();
  fl::Loader loader(source, recipe(options),
                    {.batch_size = options.batch_size,
                     .shuffle = options.recipe == "train",
                     .seed = 0,
                     .distributed = false,
                     .device = options.device,
                     .layout = options.layout,
                     .threads = options.threads,
                     .prefetch = options.prefetch,
                     .seek_index = !options.no_seek_index,
                     .cache_dir = options.cache_dir});

  const std::int64_t wanted = options.epochs * loader.size();
  std::int64_t count = 0;
  double seconds = 0;
  double first_batch = 0;
  double first_epoch = 0;
  for (bool done = false; !done;) {
    for ([[maybe_unused]] const fl::Batch& batch : loader.epoch()) {
      seconds = std::chrono::duration<double>(Clock::now() - start).count();
      if (++count == 1) first_batch = seconds;
      if (count <= loader.size()) first_epoch = seconds;
      done = wanted > 0 ? count == wanted : seconds >= options.seconds;
      if (done) break;
      std::this_thread::sleep_for(std::chrono::duration<double, std::milli>(options.step_ms));
    }
  }
  const double cpu_seconds = static_cast<double>(std::clock() - cpu_start) / CLOCKS_PER_SEC;
  const fl::LoaderStats stats = loader.stats();
  const auto images = static_cast<double>(stats.samples);
  const double later_images = std::max(images - static_cast<double>(source->size()), 0.0);
  return {{"device", loader.device().name()},
          {"threads", stats.threads},
          {"images", stats.samples},
          {"seconds", seconds},
          {"images_per_second", images / seconds},
          {"first_epoch_images_per_second", (images - later_images) / first_epoch},
          {"later_epochs_images_per_second",
           later_images > 0 ? later_images / (seconds - first_epoch) : 0},
          {"images_per_core_second", images / cpu_seconds},
          {"first_batch_ms", first_batch * 1e3},
          {"wait_share", stats.wait_share},
          {"bottleneck", stats.bottleneck.name()},
          {"advice", stats.advice},
          {"peak_memory_mb", peak_memory_mb()},
          {"ring_mb", static_cast<double>(stats.host_bytes) / 1e6},
          {"index_hits", stats.index_hits},
          {"index_built", stats.index_built},
          {"index_unsaved", stats.index_unsaved}};
}

/// A consumer that does nothing with its batches is always starved.
void warn_unless_starved(const std::string& message) {
  if (!message.starts_with("the trainer waits")) std::cerr << "warning: " << message << '\n';
}

void print_table(const Report& report) {
  const auto number = [&](const char* key) { return report.at(key).get<double>(); };
  const auto text = [&](const char* key) { return report.at(key).get<std::string>(); };
  std::printf(
      "%.0f images to %s on %.0f threads, in %.1f s\n"
      "images per second       %10.0f\n"
      "  in the first epoch    %10.0f\n"
      "  in later epochs       %10.0f\n"
      "images per core-second  %10.0f\n"
      "time to first batch     %10.1f ms\n"
      "consumer waiting        %10.1f%%\n"
      "peak memory             %10.1f MB, of which the ring is %.1f\n"
      "seek index              %10.0f hits, %.0f built, %.0f not saved\n"
      "bottleneck              %10s\n%s\n",
      number("images"), text("device").c_str(), number("threads"), number("seconds"),
      number("images_per_second"), number("first_epoch_images_per_second"),
      number("later_epochs_images_per_second"), number("images_per_core_second"),
      number("first_batch_ms"), 100 * number("wait_share"), number("peak_memory_mb"),
      number("ring_mb"), number("index_hits"), number("index_built"), number("index_unsaved"),
      text("bottleneck").c_str(), text("advice").c_str());
  if (number("index_hits") > 0 && number("index_built") == 0) {
    std::puts(
        "The index was there already. For a true first epoch, give --cache-dir a new folder.");
  }
}

}  // namespace

int main(int argc, char** argv) try {
  Options options;
  CLI::App app("Measures how fast a data set loads.");
  add_flags(app, options);
  CLI11_PARSE(app, argc, argv);
  fl::set_warning_handler(warn_unless_starved);
  const Report report = measure(options);
  if (options.json) {
    std::cout << report << '\n';
  } else {
    print_table(report);
  }
  return 0;
} catch (const std::exception& error) {
  std::cerr << "error: " << error.what() << '\n';
  return 1;
}
