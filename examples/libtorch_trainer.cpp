// Trains a linear classifier with libtorch:  example_libtorch_trainer FOLDER [DEVICE]
// <torch/torch.h> would serve as well as these headers, and takes much longer to compile.
#include <ATen/ops/adaptive_avg_pool2d.h>
#include <ATen/ops/cross_entropy_loss.h>
#include <ATen/ops/zeros.h>
#include <c10/core/GradMode.h>
#include <feedline/feedline.h>
#include <feedline/libtorch.h>

#include <iostream>

namespace fl = feedline;

int main(int argc, char** argv) try {
  if (argc < 2) throw fl::ConfigError("usage: example_libtorch_trainer FOLDER [DEVICE]");
  constexpr std::int64_t kGrid = 4;
  constexpr double kLearningRate = 0.05;

  const fl::ImageFolder source(argv[1]);
  fl::Loader loader(source,
                    {fl::RandomResizedCrop(224), fl::RandomHorizontalFlip(),
                     fl::Normalize({0.485, 0.456, 0.406}, {0.229, 0.224, 0.225})},
                    {.batch_size = 32, .shuffle = true, .device = argc > 2 ? argv[2] : "auto"});

  const at::TensorOptions on_device(fl::to_torch(loader.device()));
  const at::Tensor weights =
      at::zeros({3 * kGrid * kGrid, std::ssize(source.classes())}, on_device).requires_grad_();

  for (int epoch = 0; epoch < 3; ++epoch) {
    const at::Tensor total = at::zeros({}, on_device);
    for (const fl::Batch& batch : loader.epoch()) {
      const at::Tensor images = fl::to_torch(batch["image"]);  // No copy, and no wait.
      const at::Tensor features = at::adaptive_avg_pool2d(images, {kGrid, kGrid}).flatten(1);
      const at::Tensor loss =
          at::cross_entropy_loss(features.matmul(weights), fl::to_torch(batch["label"]));
      loss.backward();

      const c10::NoGradGuard no_grad;
      weights.sub_(weights.grad(), kLearningRate);
      weights.grad().zero_();
      total.add_(loss, batch.size());
    }
    std::cout << "epoch " << epoch << ": loss " << total.div(source.size()).item<float>() << '\n';
  }
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
