#include "pipeline/survey.h"

#include <map>
#include <memory>

namespace feedline {

void Survey::for_each_example(const std::function<void(Sample&)>& visit) const {
  for (int attempt = 0; examples_ && attempt < kSurveyedSamples; ++attempt) {
    try {
      Sample sample(plain_.spec().schema);
      if (!examples_(attempt, sample)) return;
      plain_.check(sample);
      visit(sample);
    } catch (const StorageError&) {
      throw;
    } catch (const DataError&) {
      continue;
    }
  }
}

Conventions Survey::conventions(const DecodeOptions& stated) const {
  const Schema& schema = plain_.spec().schema;
  std::map<Kind, std::unique_ptr<Surveyor>> surveyors;
  std::vector<std::size_t> surveyed;
  for (std::size_t position = 0; position < schema.size(); ++position) {
    const auto make_surveyor = traits_of(schema[position].kind).make_surveyor;
    if (make_surveyor == nullptr) continue;
    surveyors[schema[position].kind] = make_surveyor(stated);
    surveyed.push_back(position);
  }
  Conventions found = {stated};
  if (surveyed.size() < 2) return found;

  for_each_example([&](Sample& sample) {
    Observation observation;
    for (const std::size_t position : surveyed) {
      surveyors[schema[position].kind]->observe(sample[position], observation);
    }
    if (observation.images.empty()) return;
    for (const auto& [kind, surveyor] : surveyors) surveyor->weigh(observation);
  });
  for (const auto& [kind, surveyor] : surveyors) surveyor->conclude(found);
  return found;
}

}  // namespace feedline
