add_library(feedline_synthetic STATIC jpeg_writer.cpp photo.cpp)
target_include_directories(feedline_synthetic PUBLIC .. ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(feedline_synthetic PRIVATE JPEG::JPEG)
