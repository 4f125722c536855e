#include "feedline/sources/mixture.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "core/text.h"
#include "feedline/error.h"
#include "feedline/sources/concat.h"
#include "sampling/mixture_sampler.h"
#include "sources/indexing.h"

namespace feedline {
namespace {

constexpr const char* kSourceField = "source";

Concat concat_for_mixture(const std::vector<AnySource>& sources) try {
  return Concat(sources);
} catch (const ConfigError& error) {
  throw ConfigError(concat("a Mixture joins its sources as Concat does: ", error.what()));
}

void check_mixture_weights(std::span<const double> weights, std::span<const std::int64_t> sizes) {
  if (weights.size() != sizes.size()) {
    throw ConfigError(concat("Mixture needs one weight for each of its ", sizes.size(),
                             " sources, not ", weights.size()));
  }
  for (std::size_t part = 0; part < sizes.size(); ++part) {
    if (!std::isfinite(weights[part]) || weights[part] < 0) {
      throw ConfigError(
          concat("Mixture's weights must be finite and not negative, not ", weights[part]));
    }
    if (weights[part] > 0 && sizes[part] == 0) {
      throw ConfigError(concat("Mixture's source ", part,
                               " has no samples. Leave it out, or give it the weight 0."));
    }
  }
  if (std::ranges::max(weights) == 0) {
    throw ConfigError("Mixture needs a source that has samples and a positive weight");
  }
}

}  // namespace

struct Mixture::Parts {
  Parts(const std::vector<AnySource>& sources, const MixtureOptions& options)
      : joined(concat_for_mixture(sources)),
        fields(joined.schema()),
        weights(options.weights),
        shuffle(options.shuffle) {
    if (std::ranges::count(fields, kSourceField, &Field::name) > 0) {
      throw ConfigError(concat("Mixture adds the field \"", kSourceField,
                               "\", and its sources have one already. Rename theirs, as Zip's "
                               "prefixes can. In place of a Mixture of Mixtures, make one of all "
                               "their sources."));
    }
    for (const AnySource& source : sources) {
      sizes.push_back(source->size());
      index.append(sizes.back());
    }
    if (weights.empty()) weights.assign(sizes.begin(), sizes.end());
    check_mixture_weights(weights, sizes);
    for (std::size_t part = 0; part < sizes.size(); ++part) {
      if (weights[part] > 0) length += sizes[part];
    }
    length = options.length.value_or(length);
    constexpr std::int64_t kLongest = std::int64_t{1} << 60U;
    if (length < 1 || length > kLongest) {
      throw ConfigError(concat("Mixture's length must be from 1 to 2**60, not ", length));
    }
  }

  std::int64_t source_of(std::int64_t sample) const {
    return static_cast<std::int64_t>(index.find(sample).part);
  }

  Concat joined;
  Schema fields;  // Those of `joined`, which the source's number follows.
  PartIndex index;
  std::vector<std::int64_t> sizes;
  std::vector<double> weights;
  std::int64_t length = 0;
  bool shuffle;
};

Mixture::Mixture(const std::vector<AnySource>& sources, const MixtureOptions& options)
    : parts_(std::make_shared<Parts>(sources, options)) {}

std::vector<AnySource> Mixture::sources() const {
  return parts_->joined.sources();
}

const std::vector<double>& Mixture::weights() const {
  return parts_->weights;
}

std::int64_t Mixture::length() const {
  return parts_->length;
}

std::int64_t Mixture::size() const {
  return parts_->joined.size();
}

Schema Mixture::schema() const {
  Schema schema = parts_->fields;
  schema.push_back(Field::array(kSourceField, DType::kInt64, {}));
  return schema;
}

ReadStatus Mixture::try_read(std::int64_t index, Sample& sample, const ReadContext& context) const {
  sample[parts_->fields.size()].set(parts_->source_of(index));
  Sample rest = sample.part(0, parts_->fields);
  return parts_->joined.try_read(index, rest, context);
}

SourceTraits Mixture::traits() const {
  return parts_->joined.traits();
}

bool Mixture::try_read_rows(std::span<const std::int64_t> indices,
                            std::span<std::byte* const> columns, const ReadContext& context) const {
  for (std::size_t row = 0; row < indices.size(); ++row) {
    const std::int64_t source = parts_->source_of(indices[row]);
    std::memcpy(columns.back() + row * sizeof(source), &source, sizeof(source));
  }
  return parts_->joined.try_read_rows(indices, columns.first(parts_->fields.size()), context);
}

void Mixture::discard(std::int64_t index) const {
  parts_->joined.discard(index);
}

std::string Mixture::name(std::int64_t index) const {
  return parts_->joined.name(index);
}

std::vector<std::string> Mixture::classes() const {
  return parts_->joined.classes();
}

std::vector<std::int64_t> Mixture::labels() const {
  return parts_->joined.labels();
}

std::uint64_t Mixture::fingerprint() const {
  return parts_->joined.fingerprint();
}

std::shared_ptr<const IndexSampler> Mixture::sampler(bool shuffle) const {
  return std::make_shared<MixtureSampler>(parts_->sizes, parts_->weights, parts_->length,
                                          shuffle || parts_->shuffle);
}

}  // namespace feedline
