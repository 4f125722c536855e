#include "plan/narration.h"

#include "core/text.h"

namespace feedline {
namespace {

using Work = SceneOp::Work;

/// For a choice, the most that any of its parts asks.
Work work_of(const Step& step) {
  const auto does = [&](Work work) {
    return any_part(step, [&](const Step& part) {
      return part.scene != nullptr ? part.scene->work() == work
                                   : part.erase != nullptr && work == Work::kPixels;
    });
  };
  const bool moves = does(Work::kCrop) || does(Work::kResize);
  if (does(Work::kPixels) || (moves && does(Work::kLevels))) return Work::kPixels;
  if (moves) return does(Work::kResize) ? Work::kResize : Work::kCrop;
  return does(Work::kLevels) ? Work::kLevels : Work::kBoxes;
}

/// Gathers neighbours that fuse into one line.
class Narrator {
 public:
  void add(Work work, const std::string& name) {
    switch (work) {
      case Work::kBoxes: return boxes_.push_back(name);
      case Work::kLevels: return join_line("one table: ", name);
      case Work::kPixels: end_line(); return join_line("on pixels: ", name);
      case Work::kResize:
        if (resized_) end_line();
        join_line("one pass: ", name);
        resized_ = true;
        return;
      case Work::kCrop: return join_line("one pass: ", name);
    }
  }

  std::vector<std::string> lines() {
    end_line();
    return lines_;
  }

 private:
  void join_line(std::string_view heading, const std::string& name) {
    if (heading != heading_) end_line();
    heading_ = heading;
    fused_.push_back(name);
  }

  void end_line() {
    if (!fused_.empty()) lines_.push_back(concat(heading_, join(fused_, " + ")));
    if (!boxes_.empty()) lines_.push_back("on boxes: " + join(boxes_));
    fused_.clear();
    boxes_.clear();
    resized_ = false;
  }

  std::vector<std::string> lines_;
  std::string_view heading_;
  std::vector<std::string> fused_;
  std::vector<std::string> boxes_;
  bool resized_ = false;
};

}  // namespace

std::vector<std::string> narrate(const Recipe& recipe, const std::string& last_pass,
                                 const std::string& gpus) {
  Narrator narrator;
  for (const Step& step : recipe.scene_steps()) narrator.add(work_of(step), step.op->describe());
  const ConvertOp* converter = recipe.converter();
  if (converter != nullptr && gpus.empty()) narrator.add(Work::kCrop, converter->describe());
  narrator.add(Work::kCrop, last_pass);

  std::vector<std::string> lines = narrator.lines();
  if (converter != nullptr && !gpus.empty()) {
    lines.push_back(concat("copied as uint8, then on ", gpus, ": ", converter->describe()));
  }
  for (const Step& step : recipe.value_steps()) {
    lines.push_back(
        concat("on floats, on ", gpus.empty() ? "the CPU" : gpus, ": ", step.op->describe()));
  }
  return lines;
}

}  // namespace feedline
