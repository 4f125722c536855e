#include "feedline/batch.h"

#include <algorithm>
#include <utility>

#include "core/text.h"
#include "feedline/error.h"
#include "fields/batch_data.h"

namespace feedline {
namespace {

std::size_t position_of(const std::vector<std::string>& names, std::string_view name) {
  const auto found = std::find(names.begin(), names.end(), name);
  if (found != names.end()) return found - names.begin();
  throw ConfigError(concat("the batch has no field \"", name, "\". It has: ", join(names)));
}

}  // namespace

Batch::Batch(std::shared_ptr<const detail::BatchData> data) : data_(std::move(data)) {}

std::int64_t Batch::size() const {
  return std::ssize(data_->indices);
}

const std::vector<std::string>& Batch::names() const {
  return data_->fields->names;
}

bool Batch::contains(std::string_view name) const {
  return std::find(names().begin(), names().end(), name) != names().end();
}

Kind Batch::kind(std::string_view name) const {
  return data_->fields->kinds[position_of(names(), name)];
}

const Tensor& Batch::operator[](std::string_view name) const {
  const std::optional<Tensor>& tensor = data_->columns[position_of(names(), name)].tensor;
  if (tensor) return *tensor;
  if (is_string(kind(name)))
    throw ConfigError(concat("\"", name, "\" is no tensor. Use strings()."));
  throw ConfigError(concat("this batch is split among ", data_->parts.size(),
                           " devices. Take its fields from each of its parts."));
}

std::span<const std::string> Batch::strings(std::string_view name) const {
  if (!is_string(kind(name)))
    throw ConfigError(concat("\"", name, "\" is a tensor, not text or bytes"));
  return data_->columns[position_of(names(), name)].strings;
}

std::span<const std::int64_t> Batch::indices() const {
  return data_->indices;
}

std::span<const std::uint8_t> Batch::valid() const {
  return data_->valid;
}

std::vector<Batch> Batch::parts() const {
  return data_->parts.empty() ? std::vector<Batch>{*this} : data_->parts;
}

void Batch::record_stream(Stream stream) const {
  for (const std::string& name : names()) {
    if (!is_string(kind(name))) (*this)[name].record_stream(stream);
  }
}

}  // namespace feedline
