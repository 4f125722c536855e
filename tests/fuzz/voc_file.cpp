// Any bytes as Pascal VOC's XML: a DataError, or objects that are safe to deliver.
#include "sources/labelling/voc_file.h"

#include <cmath>

#include "core/text.h"
#include "feedline/error.h"
#include "fuzz/target.h"

std::vector<std::string> feedline::test::fuzz_seeds() {
  const auto with = [](const char* before, const char* more) {
    return concat(before, "<annotation><filename>a.jpg</filename><size><width>8</width>",
                  "<height>6.0</height></size><object><name>b&amp;c</name><difficult>1</difficult>",
                  "<bndbox><xmin>1</xmin><ymin>2,5</ymin><xmax>7</xmax><ymax>1</ymax></bndbox>",
                  more, "</object></annotation>");
  };
  return {with("", "<part><name>d</name><bndbox><xmin>3</xmin></bndbox></part>"),
          with("\n<?xml version='1.0' encoding='cp1252'?>",
               "<polygon><x1>1</x1><y1>1</y1><x2>5</x2><y2>1</y2><x3>3</x3><y3>4</y3></polygon>"),
          with("<!DOCTYPE annotation>",
               "<attributes><attribute><name>rotation</name><value>30</value></attribute>"
               "</attributes>")};
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) try {
  using feedline::test::require;
  const auto file = feedline::parse_voc({reinterpret_cast<const char*>(data), size}, {});
  if (!file) return 0;
  require(file->names.size() == file->annotation.objects.size(), "each object has a name");
  require((file->size.height > 0) == (file->size.width > 0), "a size is whole or absent");
  for (const auto& [box, label, first, count, is_difficult] : file->annotation.objects) {
    require(std::isfinite(box[0] + box[1] + box[2] + box[3]), "a box is finite");
    require(count % 2 == 0 && first + count <= file->annotation.numbers.size(),
            "a polygon's corners are there");
  }
  return 0;
} catch (const feedline::DataError&) {
  return 0;
}
