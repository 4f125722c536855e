// Text and bytes, which stay on the host as a list of strings.
#include <algorithm>

#include "fields/processor.h"

namespace feedline {
namespace {

class StringColumn final : public Column {
 public:
  using Column::Column;

  void begin(std::int64_t rows) override { strings_.resize(rows); }
  std::byte* reserve(std::int64_t row, const Shape& shape) override {
    strings_[row].resize(shape[0]);
    return reinterpret_cast<std::byte*>(strings_[row].data());
  }
  const std::vector<std::string>* strings() const override { return &strings_; }
  void clear() override { strings_.clear(); }

 private:
  std::vector<std::string> strings_;
};

class StringProcessor final : public FieldProcessor {
 public:
  StringProcessor(const StageSpec& stage, std::size_t position) : FieldProcessor(stage, position) {
    outputs_.push_back({field_, column_of<StringColumn>()});
  }

  void check(const Value& value) const override {
    if (value.form() == Value::Form::kBytes) return;
    refuse_value(value.form() == Value::Form::kArray ? "has numbers, and should have text or bytes"
                                                     : "was not set");
  }

  void write(const Value& value, RowContext& row) const override {
    row.workspace.shape = {std::ssize(value.bytes())};
    std::copy_n(value.bytes().data(), value.bytes().size(), reserve(row));
  }

  std::string explain(const std::string& /*last_pass*/) const override {
    return field_.name + ": a list on the host\n";
  }
};

}  // namespace

extern const FieldKind kTextKind = {"text", "text", FieldRole::kIndependent,
                                    make_as<StringProcessor>};
extern const FieldKind kBytesKind = {"bytes", "bytes", FieldRole::kIndependent,
                                     make_as<StringProcessor>};

}  // namespace feedline
