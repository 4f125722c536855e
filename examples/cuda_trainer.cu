// Trains a linear classifier for each class, in plain CUDA:  example_cuda_trainer FOLDER
// The host only queues work. It waits for the GPU once an epoch, to print the loss.
#include <cuda_runtime.h>
#include <feedline/feedline.h>

#include <iostream>
#include <memory>
#include <stdexcept>

namespace fl = feedline;

namespace {

constexpr int kSide = 32;
constexpr int kFeatures = 3 * kSide * kSide;
constexpr int kBatchSize = 32;
constexpr int kThreads = 256;
constexpr float kLearningRate = 0.1F / kFeatures;

void check(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
}

auto device_zeros(std::size_t count, cudaStream_t stream) {
  float* values = nullptr;
  check(cudaMalloc(&values, count * sizeof(float)));
  check(cudaMemsetAsync(values, 0, count * sizeof(float), stream));
  return std::unique_ptr<float, decltype(&cudaFree)>(values, cudaFree);
}

/// A block for each class, and a thread for each row.
__global__ void forward(const float* images, const std::int64_t* labels, const float* weights,
                        float* errors, float* loss) {
  const unsigned label = blockIdx.x;
  const unsigned row = threadIdx.x;
  float score = 0;
  for (int feature = 0; feature < kFeatures; ++feature) {
    score += images[row * kFeatures + feature] * weights[label * kFeatures + feature];
  }
  const float error = score - (labels[row] == label ? 1.0F : 0.0F);
  errors[label * kBatchSize + row] = error;
  atomicAdd(loss, error * error);
}

/// A block for each class, whose threads share its weights.
__global__ void descend(const float* images, const float* errors, unsigned rows, float* weights) {
  const unsigned label = blockIdx.x;
  for (unsigned feature = threadIdx.x; feature < kFeatures; feature += blockDim.x) {
    float gradient = 0;
    for (unsigned row = 0; row < rows; ++row) {
      gradient += errors[label * kBatchSize + row] * images[row * kFeatures + feature];
    }
    weights[label * kFeatures + feature] -= kLearningRate * gradient / static_cast<float>(rows);
  }
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 2) throw fl::ConfigError("usage: example_cuda_trainer FOLDER");
  const fl::ImageFolder source(argv[1]);
  fl::Loader loader(source,
                    {fl::RandomResizedCrop(kSide), fl::RandomHorizontalFlip(),
                     fl::Normalize({0.485, 0.456, 0.406}, {0.229, 0.224, 0.225})},
                    {.batch_size = kBatchSize, .shuffle = true, .device = "cuda"});

  cudaStream_t stream = nullptr;
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  const auto classes = static_cast<unsigned>(source.classes().size());
  const auto weights = device_zeros(std::size_t{classes} * kFeatures, stream);
  const auto errors = device_zeros(std::size_t{classes} * kBatchSize, stream);

  for (int epoch = 0; epoch < 3; ++epoch) {
    const auto loss = device_zeros(1, stream);
    // `stream` waits for each batch's copy, and the batch's memory is not reused until the kernels
    // queued here have run, though the loop drops it long before.
    for (const fl::Batch& batch : loader.epoch(stream)) {
      const auto rows = static_cast<unsigned>(batch.size());
      const float* images = batch["image"].data<float>();
      const std::int64_t* labels = batch["label"].data<std::int64_t>();
      forward<<<classes, rows, 0, stream>>>(images, labels, weights.get(), errors.get(),
                                            loss.get());
      descend<<<classes, kThreads, 0, stream>>>(images, errors.get(), rows, weights.get());
      check(cudaGetLastError());
    }
    float total = 0;
    check(cudaMemcpyAsync(&total, loss.get(), sizeof(total), cudaMemcpyDeviceToHost, stream));
    check(cudaStreamSynchronize(stream));
    std::cout << "epoch " << epoch << ": loss " << total / static_cast<float>(source.size())
              << '\n';
  }
  check(cudaStreamDestroy(stream));  // Only now: a stream must outlive the batches that name it.
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
