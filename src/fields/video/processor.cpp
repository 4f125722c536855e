// A Clip chooses a video's frames. Each is opened in a scene as it leaves the decoder, and gets the
// ops with the same key, so that all have the same draws and none is kept.
#include "fields/processor.h"

#include <algorithm>
#include <cstring>
#include <map>
#include <numeric>

#include "codecs/ffmpeg_module.h"
#include "codecs/video/reader.h"
#include "core/array_traits.h"
#include "fields/audio/track.h"
#include "fields/image/decoding.h"
#include "fields/image/plan.h"
#include "fields/numbers.h"
#include "fields/video/selection.h"
#include "fields/video/size.h"
#include "kernels/yuv.h"

namespace feedline {

struct VideoMemory {
  VideoReader reader;
  FrameReader rows;
  LiveScene scene;  ///< For the frames that masks and boxes do not follow.
};

namespace {

VideoMemory& video_memory(Workspace& workspace) {
  if (!workspace.video) workspace.video = std::make_shared<VideoMemory>();
  return *workspace.video;
}

/// What loading and inspecting a video have in common.
class VideoField : public FieldProcessor {
 public:
  VideoField(const StageSpec& stage, std::size_t position)
      : FieldProcessor(stage, position), segment_(stage, field_.name) {
    const Shape& shape = field_.shape;
    if ((field_.dtype != DType::kUInt8 && !is_level_type(field_.dtype)) || shape.size() < 4 ||
        shape.size() > 5 || !std::all_of(shape.begin(), shape.end() - 1, is_side) ||
        (shape.back() != 1 && shape.back() != 3)) {
      refuse_field(
          "is a video, so it must be uint8, or floats, of shape (frames, height, width, 1 or 3)");
    }
    // A missing FFmpeg is reported at once, unless the schema shows that the frames are decoded.
    if (shape.front() == kVarying) ffmpeg_module();
  }

  void check(const Value& value) const override {
    if (MediaFile::is_in(value) && field_.dtype == DType::kUInt8) return;
    const Shape& shape = value.shape();
    // A Clip takes its frames from any number of them.
    Shape wanted = field_.shape;
    if (stage_.clip || stage_.inspects) wanted.front() = kVarying;
    if (value.form() != Value::Form::kArray || value.dtype() != field_.dtype ||
        !matches(shape, wanted)) {
      check_array(value, field_.dtype);
    }
    if (const auto fault = find_size_fault(shape, shape.size() - 3)) refuse_value(*fault);
    if (value.bytes().empty()) refuse_value("has no frames");
  }

 protected:
  const Segment segment_;
};

/// Decodes every frame, and writes only what tally() needs.
class VideoInspector final : public VideoField {
 public:
  VideoInspector(const StageSpec& stage, std::size_t position) : VideoField(stage, position) {
    add_output(Field::array(field_.name, DType::kUInt8, {sizeof(Summary)}), column_of<Column>());
  }

  void write(const Value& value, RowContext& row) const override {
    Summary summary = {{"pixels"}};
    if (MediaFile::is_in(value)) {
      const MediaFile file(value);
      VideoReader& reader = video_memory(row.workspace).reader;
      const VideoIndex& index = reader.open(file, nullptr);
      const auto [first, end] = frames_within(index.times, segment_.of(row.sample));
      std::vector<std::int32_t> frames(end - first);
      std::iota(frames.begin(), frames.end(), first);
      summary = {.seconds = duration_of(std::span(index.times).subspan(first, frames.size())),
                 .is_oriented = !orientation_of(index.track).changes_nothing()};
      index.track.codec.copy(summary.codec.data(), summary.codec.size() - 1);
      reader.read(file, frames, [&](std::int32_t /*number*/, const VideoFrame& frame) {
        summary.size = orientation_of(index.track).applied_to(frame.size);
      });
    } else {
      summary.size = frame_size(value.shape());
    }
    row.workspace.shape = {sizeof(summary)};
    std::memcpy(reserve(row), &summary, sizeof(summary));
  }

  void tally(const Value& /*value*/, std::span<const std::byte> written, const Shape& /*shape*/,
             CheckReport& report) const override {
    Summary summary;
    std::memcpy(&summary, written.data(), sizeof(summary));
    ++report.formats[summary.codec.data()];
    ++report.sizes[{summary.size.height, summary.size.width}];
    report.seconds += summary.seconds;
    if (summary.is_oriented) ++report.oriented;
  }

 private:
  struct Summary {
    std::array<char, 32> codec = {};
    Size size = {};
    double seconds = 0;
    bool is_oriented = false;
  };
};

class VideoProcessor final : public VideoField {
 public:
  VideoProcessor(StageSpec& stage, std::size_t position)
      : VideoField(stage, position),
        clip_(stage.clip ? as<Clip>(stage.clip->op) : nullptr),
        is_first_(!stage.first_image),
        axes_(count_frames()),
        channels_(is_gray() ? 1 : static_cast<int>(field_.shape.back())),
        times_field_(find_times()),
        plan_(stage, field_, frame_type(), axes_) {
    if (stage.decoding.options.dtype != DType::kUInt8) {
      refuse_field("is a video, which is decoded to 8 bits. Leave Decode's dtype out");
    }
    if (stage.channels_before_frames && stage.layout == Layout::kNHWC) {
      throw ConfigError(R"(Clip's channels_first contradicts layout="NHWC". Use "channels_last".)");
    }
    if (is_first_ && axes_.size() > 1 && stage.count(FieldRole::kFollows) > 0) {
      refuse_field(
          "has several clips, each with its own draws, so no masks or boxes can follow it");
    }
    for (const ImageOutput& output : plan_.outputs()) outputs_.push_back(output.output());
    if (clip_ != nullptr) {
      add_output(Field::array(field_.name + "_time", DType::kFloat64, axes_), column_of<Column>());
      add_output(Field::array(field_.name + "_valid", DType::kBool, axes_), column_of<Column>());
    }
    if (clip_ != nullptr && clip_->options().audio) {
      sound_.emplace(stage, field_.name,
                     is_first([](const Field& f) { return f.kind == Kind::kVideo; }));
      outputs_.insert(outputs_.end(), sound_->outputs().begin(), sound_->outputs().end());
    }
    if (is_first_) stage.first_image = plan_.outputs().front().ops().output();
  }

  void write(const Value& value, RowContext& row) const override {
    Frames frames = {row};
    for (std::size_t output = 0; output < plan_.outputs().size(); ++output) {
      frames.pictures.push_back({row, first_output_ + output});
    }
    MediaFile::is_in(value) ? write_file(MediaFile(value), frames) : write_pixels(value, frames);
    frames.memory.scene.release_if_large();
  }

  std::string explain(const std::string& last_pass) const override {
    if (clip_ == nullptr) return plan_.explain("", last_pass);
    const std::string decoding =
        concat(segment_.explain(), "  ", clip_->describe(),
               ": decode those frames and the ones that they refer to",
               stage_.decoding.indexes != nullptr ? ", through the seek index" : "",
               "\n  convert only the region that the first pass reads, with one draw for all\n");
    std::string text = plan_.explain(decoding, last_pass);
    for (const Output& output : std::span(outputs_).subspan(plan_.outputs().size(), 2)) {
      text += concat(output.field.name, ": ", Choice(output.field.dtype).name(), " ",
                     to_text(axes_), "\n");
    }
    return sound_ ? text + sound_->explain(last_pass) : text;
  }

 private:
  /// One sample's frames, on their way to its outputs.
  struct Frames {
    RowContext& row;
    VideoMemory& memory = video_memory(row.workspace);
    std::vector<ImagePlan::Pictures> pictures = {};
    std::optional<Size> size = {};  // That of the first, upright.
  };

  bool is_gray() const {
    return stage_.decoding.options.mode == ColorMode::kGray && field_.dtype == DType::kUInt8;
  }

  Shape count_frames() const {
    if (clip_ == nullptr) {
      Shape axes(field_.shape.begin(), field_.shape.end() - 3);
      if (std::ranges::count(axes, kVarying) == 0) return axes;
      refuse_field(
          "is a video, so begin the ops with a Clip that chooses its frames, such as "
          "Clip(frames=16, step=4)");
    }
    if (field_.shape.size() != 4) refuse_field("has been cut into clips already. Leave Clip out");
    const std::optional<int> clips = clip_->options().clips;
    return clips ? Shape{*clips, clip_->frames()} : Shape{clip_->frames()};
  }

  ImageType frame_type() const {
    const Size size = frame_size(field_.shape);
    const bool is_known = size.height != kVarying && size.width != kVarying;
    return {is_known ? std::optional(size) : std::nullopt, channels_, field_.dtype};
  }

  std::optional<std::size_t> find_times() const {
    if (clip_ == nullptr || clip_->options().times.empty()) return std::nullopt;
    const auto field = std::ranges::find(stage_.schema, clip_->options().times, &Field::name);
    if (field != stage_.schema.end() && holds_reals(*field) &&
        (field->shape.empty() ? clip_->frames() == 1 : matches({clip_->frames()}, field->shape))) {
      return field - stage_.schema.begin();
    }
    throw ConfigError(concat(clip_->describe(), " needs a field of that name, with ",
                             clip_->frames(),
                             " numbers of seconds. The fields are: ", stage_.field_names()));
  }

  /// Also writes the frames' times, and which are valid.
  std::vector<ChosenFrame> choose(FrameTimes video, RowContext& row) const {
    std::vector<double> wanted;
    if (times_field_) {
      const Value& times = row.sample[*times_field_];
      for (std::size_t at = 0; at < times.bytes().size(); at += size_of(times.dtype())) {
        wanted.push_back(load_real(&times.bytes()[at], times.dtype()));
      }
      if (std::ssize(wanted) != clip_->frames()) {
        throw DataError(concat("it has ", wanted.size(), " times for ", clip_->describe()));
      }
    }
    Rng rng(stage_.clip->key(row.key));
    std::vector<ChosenFrame> chosen =
        choose_frames(*clip_, video, segment_.of(row.sample), wanted, rng);
    const std::size_t output = first_output_ + plan_.outputs().size();
    auto* time = reinterpret_cast<double*>(row.sink.reserve(output, axes_));
    auto* is_valid = reinterpret_cast<bool*>(row.sink.reserve(output + 1, axes_));
    for (const ChosenFrame& frame : chosen) {
      *time++ = video.times[frame.number];
      *is_valid++ = frame.is_valid;
    }
    return chosen;
  }

  void write_file(const MediaFile& file, Frames& frames) const {
    if (clip_ == nullptr) refuse_value("is a file, so the ops need a Clip that chooses its frames");
    const ScopedTimer timer(Activity::kDecode);
    VideoMemory& memory = frames.memory;
    const VideoIndex& index = memory.reader.open(file, stage_.decoding.indexes);
    const std::vector<ChosenFrame> chosen = choose({index.times, index.key_frames}, frames.row);
    std::multimap<std::int32_t, int> places;
    std::vector<std::int32_t> numbers;
    for (int place = 0; place < std::ssize(chosen); ++place)
      places.emplace(chosen[place].number, place);
    for (const auto& [number, place] : places) {
      if (numbers.empty() || numbers.back() != number) numbers.push_back(number);
    }
    const bool orients = stage_.decoding.options.orient.value_or(true);
    const Orientation orientation = orients ? orientation_of(index.track) : Orientation();
    memory.reader.read(file, numbers, [&](std::int32_t number, const VideoFrame& frame) {
      for (auto [at, end] = places.equal_range(number); at != end; ++at) {
        memory.rows.open(frame);
        write_frame(memory.rows, orientation, frames, at->second);
      }
    });
    if (!sound_) return;
    std::vector<SoundTrack::ChosenClip> clips;
    for (int place = 0; place < std::ssize(chosen); ++place) {
      if (place % axes_.back() == 0) clips.push_back({key_at(place, frames.row)});
      if (chosen[place].is_valid) clips.back().times.push_back(index.times[chosen[place].number]);
    }
    sound_->write(file, clips, index.times, segment_.of(frames.row.sample), frames.row,
                  first_output_ + plan_.outputs().size() + 2);
  }

  /// Decoded frames have no rate, so each one's time is its number.
  void write_pixels(const Value& value, Frames& frames) const {
    const Shape& shape = value.shape();
    std::vector<std::int32_t> numbers(views_of(shape));
    std::iota(numbers.begin(), numbers.end(), 0);
    const std::size_t frame_bytes = value.bytes().size() / numbers.size();
    if (sound_) refuse_value("is an array, which has no sound. Leave Clip's audio out");
    if (clip_ != nullptr) {
      if (clip_->options().fps || times_field_ || segment_.has_bounds()) {
        refuse_value("is an array, whose frames have no times. Give Clip a step, and no bounds");
      }
      const std::vector<double> times(numbers.begin(), numbers.end());
      const std::vector<ChosenFrame> chosen = choose({times, numbers}, frames.row);
      numbers.resize(chosen.size());
      std::ranges::transform(chosen, numbers.begin(), &ChosenFrame::number);
    }
    const auto channels = static_cast<int>(shape.back());
    for (int place = 0; place < std::ssize(numbers); ++place) {
      const std::byte* pixels = value.bytes().data() + numbers[place] * frame_bytes;
      if (field_.dtype == DType::kUInt8) {
        MemoryReader reader(reinterpret_cast<const std::uint8_t*>(pixels), frame_size(shape),
                            channels);
        write_frame(reader, {}, frames, place);
      } else {
        plan_.outputs().front().write_floats(pixels, frame_size(shape), channels,
                                             key_at(place, frames.row), frames.pictures.front(),
                                             place);
      }
    }
  }

  /// The first clip has the draws that an image would have.
  std::uint64_t key_at(int place, const RowContext& row) const {
    const std::int64_t clip = place / axes_.back();
    return clip == 0 ? row.key : derive_key(~row.key, clip);
  }

  void write_frame(RowReader& frame, Orientation orientation, Frames& frames, int place) const {
    RowContext& row = frames.row;
    const DecodeOptions& options = stage_.decoding.options;
    const bool leads = is_first_ && !frames.size;
    LiveScene& scene = leads ? row.workspace.scene : frames.memory.scene;
    if (!frames.size) frames.size = orientation.applied_to(frame.size());
    if (channels_ < frame.channels()) row.workspace.gray.open(frame);
    scene.image.open(channels_ < frame.channels() ? row.workspace.gray : frame, orientation);
    // A call's recording may change its size midway.
    if (scene.size() != frames.size)
      scene.image.apply(View{View::whole(scene.size()).window, *frames.size});
    if (leads) {
      check_annotated_size(scene.size(), row.sample[position_], row.annotations.mask_size);
    } else {
      // Every frame gets the boxes, so that an op which looks at them draws alike for all.
      scene.reset();
      scene.planned = row.workspace.scene.planned;
      scene.objects = row.workspace.objects;
    }
    if (options.normalized_boxes.value_or(false)) scene.objects.scale_to(scene.size());
    plan_.first_ops().run_scene_ops(scene, key_at(place, row));
    plan_.write(scene, key_at(place, row), frames.pictures, place);
  }

  const Clip* const clip_;  // Null if the frames are given as they are wanted.
  const bool is_first_;
  const Shape axes_;  // The frames, after any clips.
  const int channels_;
  const std::optional<std::size_t> times_field_;
  const ImagePlan plan_;
  std::optional<SoundTrack> sound_;
};

std::unique_ptr<FieldProcessor> make_video_processor(StageSpec& stage, std::size_t position) {
  if (stage.inspects) return std::make_unique<VideoInspector>(stage, position);
  return std::make_unique<VideoProcessor>(stage, position);
}

}  // namespace

extern const FieldKind kVideoKind = {.name = "video",
                                     .phrase = "a video",
                                     .role = FieldRole::kRunsOps,
                                     .make_processor = make_video_processor};

}  // namespace feedline
