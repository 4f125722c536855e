// A plugin for clang-tidy, which scripts/tidy.py builds. It keeps the checks out of system headers,
// where they would spend most of their time on findings that are never shown.
#include <clang-tidy/ClangTidyCheck.h>
#include <clang-tidy/ClangTidyModule.h>
#include <clang-tidy/ClangTidyModuleRegistry.h>

#include <vector>

namespace {

namespace matchers = clang::ast_matchers;
using matchers::MatchFinder;

/// The whole unit is matched before any of its parts, so this narrows the search for all checks.
class NarrowScope final : public clang::tidy::ClangTidyCheck {
 public:
  using ClangTidyCheck::ClangTidyCheck;

  void registerMatchers(MatchFinder* finder) override {
    finder_ = finder;
    // It matches nothing, but only a check that has a matcher hears of the unit's start.
    finder->addMatcher(matchers::decl(matchers::unless(matchers::anything())), this);
  }

  /// It joins the queue last, so that misc-no-recursion still follows calls through the library.
  void onStartOfTranslationUnit() override {
    finder_->addMatcher(matchers::translationUnitDecl(), this);
  }

  void check(const MatchFinder::MatchResult& match) override {
    std::vector<clang::Decl*> ours;
    for (clang::Decl* declaration : match.Context->getTranslationUnitDecl()->decls()) {
      if (!match.SourceManager->isInSystemHeader(declaration->getLocation())) {
        ours.push_back(declaration);
      }
    }
    match.Context->setTraversalScope(ours);
  }

 private:
  MatchFinder* finder_ = nullptr;
};

class Module final : public clang::tidy::ClangTidyModule {
 public:
  void addCheckFactories(clang::tidy::ClangTidyCheckFactories& factories) override {
    factories.registerCheck<NarrowScope>("feedline-scope");
  }
};

const clang::tidy::ClangTidyModuleRegistry::Add<Module> kRegistered("feedline", "");

}  // namespace
