#include "runtime/error_log.h"

#include <algorithm>

#include "core/failures.h"
#include "core/text.h"

namespace feedline {

ErrorLog::ErrorLog(const LoaderOptions& options, std::int64_t samples)
    : limit_(options.max_errors.value_or(std::max<std::int64_t>(samples / 100, 10))) {
  if (limit_ < 0) throw ConfigError(concat("max_errors must be 0 or more, not ", limit_));
  if (options.max_errors && options.on_error != OnError::kReplace) {
    throw ConfigError("max_errors limits replacements, so it needs on_error=\"replace\"");
  }
}

ErrorLog::Verdict ErrorLog::enter(std::span<const std::exception_ptr> replaced) {
  Verdict verdict;
  for (const std::exception_ptr& thrown : replaced) {
    try {
      std::rethrow_exception(thrown);
    } catch (const DataError& error) {
      const bool is_new = listed_.insert(error.index()).second;
      if (is_new) errors_.push_back(error);
      if (++in_epoch_ <= limit_) {
        if (is_new && (error.name().empty() || warned_.insert(error.name()).second)) {
          verdict.warnings.push_back(concat(error.what(), "\nAnother sample takes its place."));
        }
      } else if (!verdict.refusal) {
        const std::string advice =
            concat("That makes ", in_epoch_, " bad samples in this epoch, and max_errors is ",
                   limit_, ". See loader.errors, and mend them or raise max_errors.");
        verdict.refusal = with_advice(error, advice, thrown);
      }
    }
  }
  return verdict;
}

}  // namespace feedline
