#include "cuda/fixture.h"

#include <algorithm>
#include <thread>

#include "device/gpu.h"

// Some tests provoke the back end's deliberate leaks. TearDown counts CUDA's resources instead.
extern "C" const char* __lsan_default_options() {
  return "detect_leaks=0";
}

namespace feedline::test {

void Pictures::read(std::int64_t index, Sample& sample) const {
  const std::span<std::uint8_t> pixels = sample["image"].allocate<std::uint8_t>(shape_);
  auto state = static_cast<std::uint32_t>(index);
  for (std::uint8_t *level = pixels.data(), *end = level + pixels.size(); level != end; ++level) {
    state = state * 1664525U + 1013904223U;
    *level = state >> 24U;
  }
  sample["label"].set(index);
}

Loader Job::on(const DeviceChoice& device) const {
  LoaderOptions placed = options;
  placed.device = device;
  return {source, ops, placed};
}

Contents Job::on_cpu(int batches) const {
  Contents contents;
  Epoch epoch = on("cpu").epoch();
  for (int step = 0; step < batches; ++step) {
    const Batch batch = take(epoch);
    for (const std::string& name : batch.names()) contents.push_back(bytes_on_host(batch[name]));
  }
  return contents;
}

FakeFramework::FakeFramework() {
  static FakeFramework* self = nullptr;
  static constexpr detail::Framework kCalls = {
      [] { return self->state; },
      []() noexcept {
        self->released_on = fake_use_current_device();
        fake_set_free_bytes(self->cached_bytes.exchange(0));
        ++self->releases;
      }};
  self = this;
  detail::set_framework(&kCalls);
}

void CudaTest::SetUp() {
  const std::string name = testing::UnitTest::GetInstance()->current_test_info()->name();
  fake::reset({.seed = static_cast<std::uint32_t>(std::hash<std::string>()(name) +
                                                  GTEST_FLAG_GET(random_seed))});
}

void CudaTest::TearDown() {
  free_retired_gpu_memory();
  fake_wait_until_idle();
  EXPECT_STREQ(fake_take_violations(), "");
  if (may_leak_) return;
  const fake::Usage left = fake::usage();
  EXPECT_EQ(left.pinned_bytes, 0);
  EXPECT_EQ(left.device_bytes, 0);
  EXPECT_EQ(left.handles, 0);
}

void CudaTest::read(const Tensor& tensor, Stream stream) {
  fake_read(tensor.device().index, stream, tensor.raw_data(), tensor.bytes(),
            seen_.emplace_back(tensor.bytes(), '\0').data());
}

void CudaTest::read(const Batch& batch, Stream stream) {
  for (const std::string& name : batch.names()) read(batch[name], stream);
}

void CudaTest::train(Epoch& epoch, int batches, Stream stream) {
  for (int step = 0; step < batches; ++step) read(take(epoch), stream);
}

Contents CudaTest::seen() {
  fake_wait_until_idle();
  Contents contents(seen_.begin(), seen_.end());
  seen_.clear();
  return contents;
}

Batch take(Epoch& epoch) {
  std::optional<Batch> batch = epoch.next();
  if (!batch) throw std::out_of_range("the epoch has ended");
  return std::move(*batch);
}

std::string bytes_on_host(const Tensor& tensor) {
  const Tensor host = tensor.to_host();
  return {static_cast<const char*>(host.raw_data()), host.bytes()};
}

testing::AssertionResult same(const Contents& actual, const Contents& expected) {
  if (actual == expected) return testing::AssertionSuccess();
  const auto odd = std::mismatch(actual.begin(), actual.end(), expected.begin(), expected.end());
  return testing::AssertionFailure() << actual.size() << " tensors differ from " << expected.size()
                                     << ", first at " << odd.first - actual.begin();
}

void await(const std::function<bool()>& condition) {
  while (!condition()) std::this_thread::sleep_for(std::chrono::microseconds(200));
}

}  // namespace feedline::test
