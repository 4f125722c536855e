// Loaders that run at once share a cache folder, and the connections to a server.
#include <gtest/gtest.h>

#include <future>

#include "cpp/batches.h"
#include "cpp/web_server.h"
#include "support/environment.h"
#include "support/files.h"
#include "synthetic/jpeg_writer.h"

namespace feedline::test {
namespace {

class LoadersAtOnce : public testing::Test {
 protected:
  static constexpr int kPhotos = 6;

  static std::string name_of(int photo) { return std::to_string(photo) + ".jpg"; }

  void SetUp() override {
    for (int photo = 0; photo < kPhotos; ++photo) {
      folder.write(name_of(photo), synthetic::encode_jpeg(noise(Size(160, 160), 3, photo)));
    }
  }

  ImageList photos_at(const std::string& place) const {
    std::string list = "path,label\n";
    for (int photo = 0; photo < kPhotos; ++photo) list += place + name_of(photo) + ",0\n";
    return ImageList(folder.write("list.csv", list));
  }

  static Loader make_loader(const ImageList& photos, bool seek_index = true) {
    return {photos,
            {RandomCrop(24)},
            {.batch_size = 2, .shuffle = true, .threads = 3, .seek_index = seek_index}};
  }

  void expect_all_to_get_the_same(const ImageList& photos) const {
    const auto two_epochs = [](Loader loader) {
      return std::vector<Rows>{rows_of(loader), rows_of(loader)};
    };
    std::vector<std::future<std::vector<Rows>>> loaders(3);
    for (auto& loader : loaders) {
      loader = std::async(std::launch::async, [&] { return two_epochs(make_loader(photos)); });
    }
    const std::vector<Rows> expected = two_epochs(make_loader(photos_at(""), /*seek_index=*/false));
    for (auto& loader : loaders) EXPECT_EQ(loader.get(), expected);
  }

  const TempDir folder;
  const ScopedVariables variables{
      {{"FEEDLINE_CACHE_DIR", folder.path() / "cache"}, {"no_proxy", "127.0.0.1"}}};
};

TEST_F(LoadersAtOnce, BuildOneSeekIndex) {
  expect_all_to_get_the_same(photos_at(""));
  Loader later = make_loader(photos_at(""));
  rows_of(later);
  EXPECT_GT(later.stats().index_hits, 0);
}

TEST_F(LoadersAtOnce, ReadFromOneServerIntoOneCache) {
  const WebServer server(folder.path());
  expect_all_to_get_the_same(photos_at(server.address()));
  EXPECT_GT(cache_usage().remote_bytes, 0);
}

}  // namespace
}  // namespace feedline::test
