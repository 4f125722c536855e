add_executable(feedline_bench feedline_bench.cpp)
target_link_libraries(feedline_bench PRIVATE feedline CLI11::CLI11 nlohmann_json::nlohmann_json)

add_executable(feedline_make_photos make_photos.cpp)
target_link_libraries(feedline_make_photos PRIVATE feedline_synthetic CLI11::CLI11)

add_executable(feedline_stages stages.cpp)
target_link_libraries(feedline_stages PRIVATE feedline feedline_internal benchmark::benchmark)
