// A transform is the map from the upright image's coordinates to the delivered one's.
#include <algorithm>

#include "fields/processor.h"

namespace feedline {
namespace {

class TransformProcessor final : public FieldProcessor {
 public:
  TransformProcessor(const StageSpec& stage, std::size_t position)
      : FieldProcessor(stage, position) {
    if (field_.dtype != DType::kFloat32 || field_.shape != Shape{3, 3}) {
      refuse_field("is a transform, so it must be float32 of shape (3, 3)");
    }
    add_output(field_, column_of<Column>());
  }

  void check(const Value& value) const override {
    if (value.form() != Value::Form::kUnset) check_array(value, field_.dtype);
  }

  void write(const Value& value, RowContext& row) const override {
    // A value that is set holds the moves of an earlier stage.
    Matrix earlier = kIdentity;
    if (value.form() == Value::Form::kArray) {
      std::copy_n(reinterpret_cast<const float*>(value.bytes().data()), 9, earlier.begin());
    }
    const Matrix whole = compose(earlier, row.workspace.scene.transform);
    row.workspace.shape = {3, 3};
    std::copy(whole.begin(), whole.end(), reinterpret_cast<float*>(reserve(row)));
  }
};

}  // namespace

extern const FieldKind kTransformKind = {.name = "transform",
                                         .phrase = "a transform",
                                         .role = FieldRole::kFollows,
                                         .make_processor = make_as<TransformProcessor>};

}  // namespace feedline
