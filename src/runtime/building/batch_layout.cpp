#include "runtime/building/batch_layout.h"

#include "runtime/building/column.h"

namespace feedline {

BatchLayout::BatchLayout(const Plan& plan, Destination& destination, std::int64_t batch_size,
                         int prefetch) {
  const std::vector<Output>& outputs = plan.outputs();
  for (const Output& output : outputs) entries.push_back({output});
  if (plan.mixer() != nullptr) {
    soft_labels.emplace(*plan.mixer(), outputs);
    entries[soft_labels->position()].output.field = soft_labels->field();
  }
  for (std::size_t position = 0; position < outputs.size(); ++position) {
    if (!outputs[position].is_ragged()) continue;
    entries.push_back(
        {{Field::array(outputs[position].count_name(), DType::kInt64, {})}, 0, position});
  }
  entries.push_back({{Field::array("valid", DType::kBool, {})}});

  detail::BatchFields named;
  for (Entry& entry : entries) {
    const Field& field = entry.output.field;
    named.names.push_back(field.name);
    named.kinds.push_back(field.kind);
    entry.route = destination.add_route();
    if (entry.output.deferred_patches > 0) {
      destination.reserve_patches(entry.route, patch_table_shape(entry.output, batch_size),
                                  prefetch);
    }
    if (!entry.output.has_fixed_shape()) continue;
    fixed_bytes += bytes_of(field.dtype, with_rows(batch_size, field.shape));
    destination.reserve(entry.route, field.dtype, with_rows(batch_size, field.shape),
                        entry.output.device_finish, prefetch);
  }
  fields = std::make_shared<detail::BatchFields>(std::move(named));
}

}  // namespace feedline
