#include "sources/medium.h"

#include "core/file_formats.h"
#include "core/media_file.h"
#include "sources/file_names.h"

namespace feedline {

const Medium& Medium::of(Kind kind) {
  static const Medium images = {Kind::kImage,
                                "image",
                                "Image",
                                "an image",
                                "images",
                                "JPEG, PNG or WebP",
                                {image_extensions().begin(), image_extensions().end()}};
  static const Medium videos = {Kind::kVideo,
                                "video",
                                "Video",
                                "a video",
                                "videos",
                                "MP4 or MKV",
                                {".mp4", ".mkv", ".webm", ".avi", ".mov", ".m4v", ".3gp", ".mpg",
                                 ".mpeg", ".ts", ".mts", ".m2ts", ".flv", ".wmv", ".ogv"}};
  static const Medium sounds = {Kind::kAudio,
                                "audio",
                                "Audio",
                                "a sound",
                                "sounds",
                                "WAV or FLAC",
                                {".wav", ".flac", ".mp3", ".ogg", ".opus", ".oga", ".m4a", ".aac",
                                 ".sph", ".aif", ".aiff", ".au", ".caf", ".w64", ".mka", ".wma"}};
  return kind == Kind::kVideo ? videos : kind == Kind::kAudio ? sounds : images;
}

const Medium* Medium::of_name(std::string_view file) {
  for (const Kind kind : {Kind::kImage, Kind::kVideo, Kind::kAudio}) {
    if (has_extension(file, of(kind).extensions)) return &of(kind);
  }
  return nullptr;
}

const Medium* Medium::of_cell(std::string_view column, std::string_view start) {
  if (starts_as_sound(start)) return &of(Kind::kAudio);
  if (!starts_as_video(start)) return nullptr;
  return &of(column.find("audio") != std::string_view::npos ? Kind::kAudio : Kind::kVideo);
}

Field Medium::field(std::string field_name) const {
  if (kind == Kind::kImage) return Field::image(std::move(field_name));
  return kind == Kind::kVideo ? Field::video(std::move(field_name))
                              : Field::audio(std::move(field_name));
}

bool Medium::is_listed_as_one(std::string_view file) const {
  return has_extension(file, extensions) ||
         (kind == Kind::kImage ? is_foreign_image(file) : is_doubtful(file));
}

bool Medium::is_doubtful(std::string_view file) const {
  static const std::vector<std::string> videos = {".rm",   ".rmvb", ".mxf",  ".y4m",  ".ivf",
                                                  ".h264", ".264",  ".h265", ".hevc", ".dv"};
  static const std::vector<std::string> sounds = {".amr", ".ape", ".wv",  ".shn",
                                                  ".tta", ".ra",  ".pcm", ".dsf"};
  if (kind == Kind::kImage) return is_undecoded_image(file);
  if (kind == Kind::kVideo) return has_extension(file, videos);
  return has_extension(file, sounds) || has_extension(file, of(Kind::kVideo).extensions);
}

bool Medium::starts_as_one(std::string_view start) const {
  if (kind == Kind::kImage) return starts_as_image(start);
  return kind == Kind::kVideo ? starts_as_video(start) : starts_as_sound(start);
}

std::int64_t Medium::largest_whole() const {
  return is_media(kind) ? kLargestWholeMedia : INT64_MAX;
}

}  // namespace feedline
