#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "feedline/ops/decode.h"
#include "plan/annotations.h"
#include "plan/branch.h"
#include "plan/decoded_image.h"

namespace feedline {

/// What comes into a stage.
struct StageInput {
  Schema schema;
  std::string owner;  ///< Whose fields they are, for messages: "the source's".
  Decoding decoding = {};
  Pairing pairing = Pairing::kNone;
};

/// The ops between two SampleOps, or all of them if there is none: what turns one sample into
/// outputs. Each image gets the same draws, or the first one's moves if it is a scaled copy of
/// that. The annotations follow the first. Immutable.
class Stage {
 public:
  /// Throws ConfigError.
  Stage(StageInput input, const std::vector<Step>& steps, Target target);

  const Schema& schema() const { return input_.schema; }
  /// In the schema's order, with the views in their image's place.
  const std::vector<Output>& outputs() const { return outputs_; }
  Pairing pairing() const { return input_.pairing; }
  /// Whether every field is copied as it is, at a fixed size.
  bool copies_rows() const;
  /// The op that gives each image a size of its own, if there is one.
  const Op* size_drawn_by() const;

  void run(Sample& sample, std::uint64_t key, Workspace& workspace, RowSink& sink,
           DecodedImages decoded) const;

  /// `last_pass` says where the images go.
  std::string explain(const std::string& last_pass) const;

 private:
  struct Image {
    std::size_t position;
    int channels;
    std::optional<Recipe> trunk;  ///< The ops before Views, if there is that.
    std::vector<Branch> branches;
    /// For an image of more than 8 bits: the ops up to its conversion. Its branch has the others.
    std::optional<Recipe> deep = {};

    /// The one whose scene steps run on the opened image.
    const Recipe& first_recipe() const {
      if (trunk) return *trunk;
      return deep ? *deep : branches.front().recipe();
    }
  };

  Image plan_image(std::size_t position, const std::vector<Step>& steps);
  void check_ops_suit_fields(const std::vector<Step>& steps) const;
  /// `first_size` is the first image's as it was opened, which sets it if others may follow.
  void run_image(const Image& image, const Value& value, const DecodedImage* decoded,
                 const AnnotationsOf& annotations, std::optional<Size>& first_size,
                 std::uint64_t key, Workspace& workspace, RowSink& sink) const;
  void move_image(const Image& image, std::optional<Size>& first_size, std::uint64_t key,
                  Workspace& workspace) const;
  void write_annotations(Sample& sample, Workspace& workspace, RowSink& sink) const;
  std::string explain_image(const Image& image, const std::string& last_pass) const;

  StageInput input_;
  Target target_;
  Annotations annotations_;
  std::vector<Image> images_;
  std::size_t views_place_ = 0;
  std::vector<Output> outputs_;
  std::vector<std::size_t> first_output_;  // Of each field.
};

}  // namespace feedline
