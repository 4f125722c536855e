// Measures the copy to the GPU or the normalising kernel, beside what CUDA itself can do, in
// alternating rounds. It prints each contender's GB/s by round as JSON, for main.py to judge.
#include <CLI/CLI.hpp>
#include <algorithm>
#include <array>
#include <chrono>
#include <functional>
#include <iostream>
#include <nlohmann/json.hpp>

#include "device/cuda/context.h"
#include "device/cuda/finish_kernel.h"
#include "device/destination.h"
#include "device/select.h"

namespace fl = feedline;
using fl::cuda::check;

namespace {

using Report = nlohmann::ordered_json;

constexpr int kSide = 224;
// Buffers used in turn: the default prefetch, and together too large for the GPU's cache.
constexpr std::size_t kDepth = 3;

struct Options {
  std::string measure;
  std::int64_t batch_size = 256;
  int rounds = 5;
  int repeats = 200;

  fl::Shape shape() const { return {batch_size, 3, kSide, kSide}; }
  std::size_t bytes(fl::DType dtype) const { return fl::bytes_of(dtype, shape()); }
};

struct Contender {
  std::string name;
  std::size_t bytes;                       ///< Moved by each step.
  std::function<void(std::size_t)> queue;  ///< Queues a step, given which buffers to use.
};

double gigabytes_per_second(const Contender& contender, int repeats) {
  check(cudaDeviceSynchronize(), "finish earlier work");
  const auto start = std::chrono::steady_clock::now();
  for (int step = 0; step < repeats; ++step) contender.queue(step % kDepth);
  check(cudaDeviceSynchronize(), "finish the measured work");
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
  return static_cast<double>(contender.bytes) * repeats / elapsed.count() / 1e9;
}

Report alternate(std::vector<Contender> contenders, const Options& options) {
  Report rates;
  for (const Contender& contender : contenders) {
    gigabytes_per_second(contender, options.repeats);  // Raises the clocks, and fills the pools.
  }
  for (int round = 0; round < options.rounds; ++round) {
    for (const Contender& contender : contenders) {
      rates[contender.name].push_back(gigabytes_per_second(contender, options.repeats));
    }
    std::reverse(contenders.begin(), contenders.end());
  }
  return rates;
}

fl::Finish finish_for(fl::DType dtype, fl::Layout layout) {
  return {{dtype, {124, 116, 104}, {0.0171F, 0.0175F, 0.0174F}}, layout};
}

/// kDepth buffers of CUDA's own, one after another.
class PlainBuffers {
 public:
  PlainBuffers(std::size_t bytes_each, bool pinned) : bytes_each_(bytes_each) {
    void* memory = nullptr;
    const std::size_t bytes = kDepth * bytes_each;
    check(pinned ? cudaHostAlloc(&memory, bytes, cudaHostAllocDefault) : cudaMalloc(&memory, bytes),
          "allocate memory");
    memory_ = {static_cast<std::uint8_t*>(memory), pinned ? cudaFreeHost : cudaFree};
  }

  std::uint8_t* operator[](std::size_t turn) const { return memory_.get() + turn * bytes_each_; }

 private:
  std::size_t bytes_each_;
  std::shared_ptr<std::uint8_t> memory_;
};

/// What a loader does for each batch once it is decoded, and what its consumer does in return.
class HandOff {
 public:
  HandOff(fl::Device device, const Options& options, const std::optional<fl::Finish>& finish)
      : destination_({device}, {}) {
    const fl::Shape rows = {options.batch_size};
    fields_ = {{destination_.add_column(), fl::DType::kUInt8, options.shape(), finish},
               {destination_.add_column(), fl::DType::kInt64, rows, {}},
               {destination_.add_column(), fl::DType::kBool, rows, {}}};
    for (const Field& field : fields_) {
      destination_.reserve(field.column_id, field.dtype, field.shape, field.finish, kDepth);
    }
  }

  void deliver(std::size_t turn) {
    fl::PendingCopies& copies = pending_copies_.at(turn);
    copies.settle();
    std::vector<fl::HostColumn> host_columns;
    for (const Field& field : fields_) {
      const fl::Buffer pinned =
          destination_.host_buffer(field.column_id, fl::bytes_of(field.dtype, field.shape));
      host_columns.push_back(
          {field.column_id,
           fl::Tensor(fl::host_storage(pinned), pinned.get(), field.dtype, field.shape),
           field.finish});
    }
    const std::vector<std::vector<fl::Tensor>> parts = destination_.deliver(host_columns, copies);
    for (const fl::Tensor& tensor : parts.front()) tensor.record_stream(nullptr);
  }

 private:
  struct Field {
    std::size_t column_id;
    fl::DType dtype;
    fl::Shape shape;
    std::optional<fl::Finish> finish;
  };

  fl::Destination destination_;
  std::vector<Field> fields_;
  std::array<fl::PendingCopies, kDepth> pending_copies_;
};

Report measure_copies(fl::Device device, cudaStream_t stream, const Options& options) {
  const std::size_t bytes = options.bytes(fl::DType::kUInt8);
  const PlainBuffers from(bytes, true);
  const PlainBuffers to(bytes, false);
  const auto plain = [&](std::size_t turn) {
    check(cudaMemcpyAsync(to[turn], from[turn], bytes, cudaMemcpyHostToDevice, stream), "copy");
  };
  HandOff levels(device, options, {});
  HandOff values(device, options, finish_for(fl::DType::kBFloat16, fl::Layout::kChannelsLast));
  return alternate({{"baseline", bytes, plain},
                    {"copy", bytes, std::bind_front(&HandOff::deliver, &levels)},
                    {"copy and kernel", bytes, std::bind_front(&HandOff::deliver, &values)}},
                   options);
}

/// Every contender counts the bytes that it reads and those that it writes.
Report measure_kernels(cudaStream_t stream, const Options& options) {
  const std::size_t widest = options.bytes(fl::DType::kFloat32);
  const PlainBuffers from(widest, false);
  const PlainBuffers to(widest, false);
  // Noise, since a GPU draws less power on equal bytes, and may run faster for it.
  std::vector<std::uint8_t> levels(kDepth * widest);
  std::generate(levels.begin(), levels.end(), [state = 1U]() mutable {
    return static_cast<std::uint8_t>((state = state * 1664525U + 1013904223U) >> 24U);
  });
  check(cudaMemcpyAsync(from[0], levels.data(), levels.size(), cudaMemcpyHostToDevice, stream),
        "copy");

  const auto plain = [&](std::size_t turn) {
    check(cudaMemcpyAsync(to[turn], from[turn], widest, cudaMemcpyDeviceToDevice, stream), "copy");
  };
  std::vector<Contender> contenders = {{"baseline", 2 * widest, plain}};
  const auto add = [&](fl::Choice<fl::DType> dtype, fl::Choice<fl::Layout> layout,
                       std::string_view remark, fl::PlainMix mix) {
    const auto launch = [&, mix, finish = finish_for(dtype, layout)](std::size_t turn) {
      const fl::cuda::FinishJob job = {.levels = from[turn],
                                       .values = to[turn],
                                       .images = options.batch_size,
                                       .pixels = kSide * kSide,
                                       .channels = 3,
                                       .interleaved = finish.interleaved(),
                                       .map = finish.levels,
                                       .edits = {.mix = mix},
                                       .width = kSide};
      check(fl::cuda::launch_finish_kernel(job, stream), "launch the kernel");
    };
    contenders.push_back(
        {std::string(dtype.name()).append(" ").append(layout.name()).append(remark),
         options.bytes(fl::DType::kUInt8) + options.bytes(dtype), launch});
  };
  for (const char* dtype : {"float32", "float16", "bfloat16"}) {
    for (const char* layout : {"NCHW", "channels_last"}) add(dtype, layout, "", {});
  }
  // A partner's levels are not counted again, since they should come from the cache.
  add("bfloat16", "NHWC", " with MixUp", {fl::PlainMix::Kind::kBlend, 0.7F});
  add("bfloat16", "NHWC", " with CutMix", {fl::PlainMix::Kind::kBox, 0.7F, {50, 50, 120, 120}});
  return alternate(contenders, options);
}

}  // namespace

int main(int argc, char** argv) try {
  Options options;
  std::string device_name = "cuda";
  CLI::App app("Measures the copy to the GPU, or the normalising kernel, in GB/s.");
  app.option_defaults()->always_capture_default();
  app.add_option("measure", options.measure)->required()->check(CLI::IsMember({"copy", "kernel"}));
  app.add_option("--device", device_name);
  app.add_option("--batch-size", options.batch_size)->check(CLI::PositiveNumber);
  app.add_option("--rounds", options.rounds)->check(CLI::PositiveNumber);
  app.add_option("--repeats", options.repeats, "Steps in a round")->check(CLI::PositiveNumber);
  CLI11_PARSE(app, argc, argv);

  const fl::Device device = fl::select_devices(device_name).front();
  if (!device.is_cuda()) throw std::invalid_argument("--device must name a GPU");
  check(cudaSetDevice(device.index), "select the GPU");
  cudaStream_t stream = nullptr;
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "create a stream");
  std::cout << (options.measure == "copy" ? measure_copies(device, stream, options)
                                          : measure_kernels(stream, options))
            << '\n';
  return 0;
} catch (const std::exception& error) {
  std::cerr << "error: " << error.what() << '\n';
  return 1;
}
