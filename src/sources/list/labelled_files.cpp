#include "core/text.h"
#include "feedline/detail/source_access.h"
#include "sources/list/contents.h"
#include "sources/list/root.h"

namespace feedline {
namespace {

class LabelledFiles final : public Source {
 public:
  LabelledFiles(std::span<const std::string_view> paths, std::span<const std::int64_t> labels)
      : contents_(paths, labels) {}

  std::int64_t size() const override { return contents_.size(); }
  Schema schema() const override { return {Field::image("image"), Field::label("label")}; }

  void read(std::int64_t index, Sample& sample) const override {
    sample["image"].locate({root_.absolute(contents_.path(index))});
    sample["label"].set(contents_.labels().values[index]);
  }

  std::string name(std::int64_t index) const override { return contents_.path(index); }
  std::uint64_t fingerprint() const override { return fingerprint_; }

 private:
  ListRoot root_ = ListRoot("");
  ListContents contents_;
  std::uint64_t fingerprint_ = contents_.fingerprint();
};

}  // namespace

AnySource detail::labelled_files(std::span<const std::string_view> paths,
                                 std::span<const std::int64_t> labels) {
  if (paths.empty() || paths.size() != labels.size()) {
    throw ConfigError(concat("a list needs a path or more, and a label for each, not ",
                             paths.size(), " paths and ", labels.size(), " labels"));
  }
  return std::make_shared<LabelledFiles>(paths, labels);
}

}  // namespace feedline
