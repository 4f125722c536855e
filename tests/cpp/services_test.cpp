// Buckets, the Hub and the credential provider through the C++ interface. Python's tests stage the
// services' own answers.
#include <gmock/gmock.h>

#include <atomic>
#include <future>
#include <stdexcept>

#include "cpp/batches.h"
#include "cpp/web_server.h"
#include "support/environment.h"
#include "support/files.h"
#include "support/throws.h"

namespace feedline::test {
namespace {

class Services : public testing::Test {
 protected:
  Services() {
    for (const std::string& place : {std::string("data"), "datasets/me/data/resolve/" + commit}) {
      folder.write(place + "/a.pgm", "P5 1 1 255 x");
      folder.write(place + "/list.csv", "a.pgm,3\na.pgm,4\n");
    }
    folder.write("api/datasets/me/data/revision/main?expand=sha", R"({"sha": ")" + commit + "\"}");
  }
  void TearDown() override {
    release.set_value();
    set_credential_provider({});
  }

  const std::string commit = std::string(40, 'c');
  TempDir folder;
  WebServer server{folder.path()};
  ScopedVariables variables{
      {{"no_proxy", "*"},
       {"AWS_ENDPOINT_URL_S3", server.address()},
       {"AWS_ACCESS_KEY_ID", {}},
       {"AWS_SECRET_ACCESS_KEY", {}},
       {"AWS_NO_SIGN_REQUEST", {}},
       {"AWS_PROFILE", {}},
       {"AWS_DEFAULT_PROFILE", {}},
       {"AWS_CONFIG_FILE", "/dev/null"},
       {"AWS_SHARED_CREDENTIALS_FILE", "/dev/null"},
       {"STORAGE_EMULATOR_HOST", server.address()},
       {"GS_NO_SIGN_REQUEST", "1"},
       {"AZURE_STORAGE_CONNECTION_STRING", "BlobEndpoint=" + server.address()},
       {"HF_ENDPOINT", server.address()},
       {"HF_HUB_CACHE", folder.path()},
       {"HF_HUB_OFFLINE", "0"},
       {"HF_HUB_DISABLE_IMPLICIT_TOKEN", "1"}}};
  // A provider that is left behind outlives the test.
  std::shared_ptr<std::atomic<int>> asked = std::make_shared<std::atomic<int>>(0);
  std::promise<void> release;
  std::shared_future<void> released = release.get_future();
};

TEST_F(Services, EachGivesTheSamples) {
  for (const std::string place : {"s3://data", "gs://data", "az://data", "hf://datasets/me/data"}) {
    const ImageList list(place + "/list.csv", {.cache_limit = 0});
    const Batch batch = Loader(list, {}, {.batch_size = 2}).peek().value();
    EXPECT_EQ(values_of<std::int64_t>(batch["label"]), counting(3, 5)) << place;
    EXPECT_THAT(values_of<std::uint8_t>(batch["image"]), testing::Each('x')) << place;
  }
}

TEST_F(Services, TheProviderIsAskedOnceAndWhatItThrowsIsAnError) {
  set_credential_provider([asked = asked](const CredentialRequest& request) {
    if (++*asked > 1) throw std::runtime_error("no more for " + request.scheme);
    return Credentials{.key_id = "id", .secret = "secret"};
  });
  const ImageList list("s3://data/list.csv", {.cache_limit = 0});
  EXPECT_TRUE(Loader(list, {}, {.batch_size = 2}).peek());
  EXPECT_EQ(*asked, 1);
  EXPECT_REFUSED(StorageError, "no more for s3", ImageList("s3://data/list.csv"));
}

TEST_F(Services, AProviderThatHangsIsLeftBehind) {
  set_credential_provider([released = released](const CredentialRequest& /*request*/) {
    released.wait();
    return std::nullopt;
  });
  EXPECT_REFUSED(StorageError, "the provider has given no answer for 0.1 s",
                 ImageList("s3://data/list.csv", {.timeout = 0.1}));
}

}  // namespace
}  // namespace feedline::test
