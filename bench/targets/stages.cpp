// Times each stage of the training recipe on one thread, per image, over a folder's files:
//
//   feedline_stages FOLDER [Google Benchmark's flags]
#include <benchmark/benchmark.h>
#include <feedline/feedline.h>

#include <iostream>

#include "codecs/codecs.h"
#include "codecs/format.h"
#include "codecs/jpeg/libjpeg_reader.h"
#include "core/tensors.h"
#include "io/disk_index.h"
#include "io/fetch.h"
#include "scene/lazy_image.h"

namespace feedline {
namespace {

constexpr std::int64_t kMostFiles = 1000;
constexpr int kSide = 224;

struct File {
  std::vector<std::uint8_t> bytes;
  Size size;
};

std::vector<File> read_files(const ImageFolder& folder) {
  const Schema schema = folder.schema();
  Sample sample(schema);
  DecodeMemory memory;
  std::vector<File> files(std::min(folder.size(), kMostFiles));
  for (std::int64_t index = 0; index < std::ssize(files); ++index) {
    folder.read(index, sample);
    fetch(sample["image"]);
    const std::span<const std::byte> bytes = sample["image"].bytes();
    const auto* first = reinterpret_cast<const std::uint8_t*>(bytes.data());
    files[index].bytes.assign(first, first + bytes.size());
    files[index].size = open_image(files[index].bytes, memory)->size();
  }
  return files;
}

/// Calls `stage` with each file in turn, and a new random crop of it.
template <typename Stage>
void for_each_crop(benchmark::State& state, const std::vector<File>& files, Stage stage) {
  const RandomResizedCrop crop(kSide);
  std::uint64_t count = 0;
  while (state.KeepRunningBatch(std::ssize(files))) {
    for (const File& file : files) {
      Rng rng(count++);
      stage(file, crop.view(file.size, rng));
    }
  }
}

/// Has no index, so that each is built anew.
class Forgetful final : public IndexStore {
  bool find(ContentKey /*key*/, std::span<std::uint8_t> /*bytes*/) override { return false; }
  void insert(ContentKey /*key*/, std::span<const std::uint8_t> /*bytes*/) override {}
};

/// With null `indexes`, libjpeg-turbo decodes.
void decode(benchmark::State& state, const std::vector<File>& files, bool whole,
            IndexStore* indexes) {
  DecodeMemory memory;
  const auto open = [&](Bytes file) -> std::unique_ptr<RowReader> {
    if (indexes == nullptr && detect_format(file) == ImageFormat::kJpeg) {
      return std::make_unique<jpeg::LibjpegReader>(file, memory.rows);
    }
    return open_image(file, memory, indexes);
  };
  for (const File& file : files) open(file.bytes)->start({0, 0, 1, 1});
  Scratch<std::uint8_t> lines;
  for_each_crop(state, files, [&](const File& file, const View& view) {
    const Rect region = whole ? View::whole(file.size).window : view.window;
    const std::unique_ptr<RowReader> reader = open(file.bytes);
    const auto stride = round_up<std::ptrdiff_t>(region.width + kLineSlack, kLineSlack);
    const Planes<std::uint8_t> planes = {lines.take(3 * stride), stride, 3};
    reader->start(region);
    for (int row = 0; row < region.height; ++row) reader->read_row(planes);
  });
}

/// Leaves each row as it is, so that only the resampler is timed.
class NoDecoding final : public RowReader {
 public:
  explicit NoDecoding(Size size) : size_(size) {}
  Size size() const override { return size_; }
  int channels() const override { return 3; }
  void start(Rect /*region*/) override {}
  void read_row(Planes<std::uint8_t> /*row*/) override {}

 private:
  Size size_;
};

void resample(benchmark::State& state, const std::vector<File>& files, DType dtype, Layout layout) {
  constexpr std::size_t kRingRows = 250;  // As large as a real ring, so as not to fit in the cache.
  const std::size_t row_bytes = bytes_of(dtype, {3, kSide, kSide});
  const Buffer ring = allocate_host(kRingRows * row_bytes);
  std::fill_n(ring.get(), kRingRows * row_bytes, std::byte{});
  const Finish finish = {{dtype, {124, 116, 104}, {0.017F, 0.018F, 0.017F}}, layout};
  LazyImage image;
  std::size_t row = 0;
  for_each_crop(state, files, [&](const File& file, const View& view) {
    NoDecoding reader(file.size);
    image.open(reader);
    image.apply(view);
    image.write(ring.get() + row++ % kRingRows * row_bytes, finish, false);
  });
}

void run(const ImageFolder& folder) {
  const std::vector<File> files = read_files(folder);
  const auto add = [&](const char* name, auto stage, auto... arguments) {
    // NOLINTNEXTLINE(clang-analyzer-cplusplus.NewDeleteLeaks): the library owns it.
    benchmark::RegisterBenchmark(name, stage, std::cref(files), arguments...)
        ->Unit(benchmark::kMicrosecond);
  };
  DiskIndex stored({});
  Forgetful forgetful;
  add("decode/whole/libjpeg", decode, true, nullptr);
  add("decode/whole/indexed", decode, true, &stored);
  add("decode/crop/libjpeg", decode, false, nullptr);
  add("decode/crop/building", decode, false, &forgetful);
  add("decode/crop/indexed", decode, false, &stored);
  add("resample/uint8", resample, DType::kUInt8, Layout::kNCHW);
  add("resample/float32", resample, DType::kFloat32, Layout::kNCHW);
  add("resample/float16", resample, DType::kFloat16, Layout::kNCHW);
  add("resample/bfloat16_nhwc", resample, DType::kBFloat16, Layout::kNHWC);
  benchmark::RunSpecifiedBenchmarks();
}

}  // namespace
}  // namespace feedline

int main(int argc, char** argv) try {
  benchmark::Initialize(&argc, argv);
  if (argc != 2)
    throw std::invalid_argument("usage: feedline_stages FOLDER [--benchmark_filter=...]");
  feedline::run(feedline::ImageFolder(argv[1]));
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
