#include <gmock/gmock.h>
#include <sys/stat.h>

#include "cpp/batches.h"
#include "support/environment.h"
#include "support/files.h"
#include "support/throws.h"
#include "support/zip_writer.h"
#include "synthetic/jpeg_writer.h"

namespace feedline::test {
namespace {

namespace fs = std::filesystem;
using Names = std::vector<std::string>;

class Folder : public testing::Test {
 protected:
  void add(const Names& files) {
    for (const std::string& file : files) folder.write(file, jpeg);
  }

  /// Loads every image, and gives "path=label" for each.
  Names listing(const ImageFolder& source) const {
    Names lines;
    for (const Batch& batch : Loader(source, {}, {.batch_size = 1}).epoch()) {
      lines.push_back(source.name(batch.indices()[0]).substr(root.string().size() + 1));
      if (batch.contains("label")) {
        lines.back() += "=" + std::to_string(*batch["label"].data<std::int64_t>());
      }
    }
    return lines;
  }
  Names listing() const { return listing(ImageFolder(root)); }

  void expect_one_warning(const std::string& words) {
    EXPECT_THAT(warnings.take(), testing::ElementsAre(testing::HasSubstr(words)));
  }
  void TearDown() override { EXPECT_EQ(warnings.take(), Names()); }

  TempDir folder;
  fs::path root = folder.path();
  std::string jpeg = synthetic::encode_jpeg(noise(8, 3, 0));
  Warnings warnings;
};

TEST_F(Folder, HasTorchvisionsOrderAndLabels) {
  add({"b/z.jpg", "b/a/2.jpg", "b/a/x/3.jpg", "b/a-b/1.jpg", "a/9.jpg", "a/10.jpg", "Z/1.jpg"});
  EXPECT_EQ(ImageFolder(root).classes(), (Names{"Z", "a", "b"}));
  // Whole paths are sorted, and '-' comes before '/'.
  EXPECT_EQ(listing(), (Names{"Z/1.jpg=0", "a/10.jpg=1", "a/9.jpg=1", "b/z.jpg=2", "b/a/2.jpg=2",
                              "b/a-b/1.jpg=2", "b/a/x/3.jpg=2"}));
}

TEST_F(Folder, MayLieInAZipArchive) {
  const fs::path archive =
      folder.write("a.zip", zip_archive_of({{"top/val/dog/1.jpg", jpeg, true},
                                            {"top/train/dog/1.jpg", jpeg},
                                            {"top/train/cat/1.jpg", jpeg, true}},
                                           true));
  EXPECT_EQ(listing(ImageFolder(archive / "train")),
            (Names{"a.zip/train/cat/1.jpg=0", "a.zip/train/dog/1.jpg=1"}));
  EXPECT_EQ(listing(ImageFolder(archive / "top/val")), Names{"a.zip/top/val/dog/1.jpg=1"});
  EXPECT_REFUSED(ConfigError, "no such folder", ImageFolder(archive / "test"));
}

TEST_F(Folder, IgnoresLitterWithoutShiftingLabels) {
  add({"cat/1.jpg", "dog/1.jpg", ".DS_Store", "cat/._1.jpg", "cat/Thumbs.db", "cat/notes.txt",
       ".ipynb_checkpoints/1.jpg", "dog/.ipynb_checkpoints/1.jpg", "__MACOSX/cat/._1.jpg"});
  EXPECT_EQ(listing(), (Names{"cat/1.jpg=0", "dog/1.jpg=1"}));
}

TEST_F(Folder, TakesAnyNameAndDecodesByContent) {
  add({"a b/C.JPEG", "a b/really a jpeg.png", "é/猫.Jpg", "\xff/\xfe.jpg", "é/x.jpg/in.jpg"});
  EXPECT_EQ(listing(), (Names{"a b/C.JPEG=0", "a b/really a jpeg.png=0", "é/猫.Jpg=1",
                              "é/x.jpg/in.jpg=1", "\xff/\xfe.jpg=2"}));
}

TEST_F(Folder, FollowsSymlinksButNotRoundALoop) {
  add({"a/1.jpg"});
  fs::create_symlink("1.jpg", root / "a/2.jpg");
  fs::create_directory_symlink("a", root / "b");
  fs::create_directory_symlink(".", root / "a/here");
  fs::create_directory_symlink("..", root / "a/up");
  fs::create_directory_symlink(".", root / "Root");
  fs::create_symlink("knot", root / "a/knot");
  EXPECT_EQ(listing(), (Names{"a/1.jpg=0", "a/2.jpg=0", "b/1.jpg=1", "b/2.jpg=1"}));
}

TEST_F(Folder, ADanglingLinkOrAPipeIsABadSampleAndNoHang) {
  fs::create_symlink("nowhere", root / "1.jpg");
  ASSERT_EQ(mkfifo((root / "2.jpg").c_str(), 0600), 0);
  Epoch epoch = Loader(ImageFolder(root), {}, {.batch_size = 1}).epoch();
  EXPECT_REFUSED(DataError, "cannot be opened", epoch.next());
  EXPECT_REFUSED(DataError, "not a regular file", epoch.next());
}

TEST_F(Folder, EmptyClassesKeepTheirLabelsWithOneWarning) {
  add({"a/1.jpg", "c/notes.txt", "d/1.jpg"});
  fs::create_directory(root / "b");
  EXPECT_EQ(listing(), (Names{"a/1.jpg=0", "d/1.jpg=3"}));
  expect_one_warning("b, c");
}

TEST_F(Folder, GivenClassesSetTheLabels) {
  add({"cat/1.jpg", "dog/1.jpg"});
  EXPECT_EQ(listing(ImageFolder(root, {.classes = {"dog", "ant", "cat"}})),
            (Names{"cat/1.jpg=2", "dog/1.jpg=0"}));
  EXPECT_REFUSED(ConfigError, "\"dog\"", ImageFolder(root, {.classes = {"ant", "bee", "cat"}}));
  EXPECT_REFUSED(ConfigError, "twice", ImageFolder(root, {.classes = {"cat", "dog", "cat"}}));
}

TEST_F(Folder, NumberedClassesSortAsTextWithAWarning) {
  add({"0/1.jpg", "1/1.jpg", "2/1.jpg"});
  EXPECT_EQ(ImageFolder(root).size(), 3);
  EXPECT_EQ(warnings.take(), Names());
  add({"10/1.jpg"});
  EXPECT_EQ(ImageFolder(root).classes(), (Names{"0", "1", "10", "2"}));
  expect_one_warning("\"10\" has the label 2");
}

TEST_F(Folder, WithoutClassFoldersHasImagesOnly) {
  add({"2.jpg", "1.jpg", "docs/readme.txt"});
  EXPECT_EQ(listing(), (Names{"1.jpg", "2.jpg"}));
  EXPECT_EQ(ImageFolder(root).classes(), Names());
}

TEST_F(Folder, LeavesImagesOutOnlyWhenAsked) {
  add({"a/1.jpg", "loose.jpg"});
  EXPECT_REFUSED(ConfigError, "beside its class folders", ImageFolder(root).size());
  EXPECT_EQ(listing(ImageFolder(root, {.skip_strays = true})), Names{"a/1.jpg=0"});
  fs::remove(root / "loose.jpg");
  add({"a/2.jp2", "a/3.DCM"});
  EXPECT_REFUSED(ConfigError, "has 2 images", ImageFolder(root).size());
  EXPECT_EQ(listing(ImageFolder(root, {.extensions = {"jpg"}})), Names{"a/1.jpg=0"});
}

TEST_F(Folder, WithoutImagesIsAConfigErrorThatSaysWhatWasFound) {
  EXPECT_REFUSED(ConfigError, "path is empty", ImageFolder(""));
  EXPECT_REFUSED(ConfigError, "No such file", ImageFolder(root / "missing"));
  EXPECT_REFUSED(ConfigError, "0 folders and 0 other files", ImageFolder(root));
  add({"shards/0.tar"});
  EXPECT_REFUSED(ConfigError, "such as shards/0.tar", ImageFolder(root));
  EXPECT_REFUSED(ConfigError, "Not a directory", ImageFolder(root / "shards/0.tar"));
}

TEST_F(Folder, FingerprintSurvivesACopyButNotARenameOrOtherLabels) {
  add({"one/a/1.jpg", "one/b/2.jpg"});
  fs::copy(root / "one", root / "two", fs::copy_options::recursive);
  const std::uint64_t original = ImageFolder(root / "one").fingerprint();
  EXPECT_EQ(ImageFolder(root / "two/").fingerprint(), original);
  EXPECT_NE(ImageFolder(root / "two", {.classes = {"b", "a"}}).fingerprint(), original);
  fs::rename(root / "two/b/2.jpg", root / "two/b/3.jpg");
  EXPECT_NE(ImageFolder(root / "two").fingerprint(), original);
}

TEST_F(Folder, GivenByARelativePathSurvivesAChangeOfDirectory) {
  add({"train/a/1.jpg"});
  const fs::path before = fs::current_path();
  fs::current_path(root);
  const ImageFolder source("train");
  fs::current_path(before);
  EXPECT_EQ(source.name(0), "train/a/1.jpg");
  EXPECT_EQ(load_image(source).size, Size(8, 8));
  EXPECT_REFUSED(ConfigError, "no sample 1", source.name(1));
}

TEST_F(Folder, KeepsMoreNamesThanOneChunkOfItsTableHolds) {
  const auto name = [](int index) {
    return "a/" + std::to_string(1000 + index) + std::string(200, 'x') + ".jpg";
  };
  for (int index = 0; index < 700; ++index) folder.write(name(index), "");
  const ImageFolder source(root);
  ASSERT_EQ(source.size(), 700);
  for (int index = 0; index < 700; ++index) ASSERT_EQ(source.name(index), root / name(index));
}

}  // namespace
}  // namespace feedline::test
