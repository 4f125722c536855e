# Finds the libraries, and names all that are missing at once, with the command that installs them.
include(CheckCXXSymbolExists)
include(${CMAKE_CURRENT_LIST_DIR}/Import.cmake)

set(feedline_libraries "")       # The targets that a program must link beside Feedline.
set(feedline_find_libraries "")  # The lines with which the installed package finds those again.
set(missing_libraries "")
set(missing_packages "")

macro(feedline_lack debian_package library)
  list(APPEND missing_libraries "${library}")
  list(APPEND missing_packages ${debian_package})
endmacro()

# feedline_need(DEBIAN_PACKAGE FIND_PACKAGE_ARGUMENT... [LINK TARGET...])
macro(feedline_need debian_package package)
  cmake_parse_arguments(need "" "" LINK ${ARGN})
  find_package(${package} ${need_UNPARSED_ARGUMENTS} QUIET)
  string(JOIN " " request ${package} ${need_UNPARSED_ARGUMENTS})
  if(need_LINK)
    list(APPEND feedline_libraries ${need_LINK})
    string(APPEND feedline_find_libraries "find_dependency(${request})\n")
  endif()
  if(NOT ${package}_FOUND)
    string(REPLACE " CONFIG" "" request "${request}")
    feedline_lack(${debian_package} "${request}")
  endif()
endmacro()

macro(feedline_need_plain debian_package name header)
  feedline_import(${name} ${header})
  list(APPEND feedline_libraries feedline::${name})
  string(APPEND feedline_find_libraries "feedline_find_plain(${name} ${header})\n")
  if(NOT TARGET feedline::${name})
    feedline_lack(${debian_package} ${name})
  endif()
endmacro()

feedline_need(libtbb-dev TBB 2021.5 CONFIG LINK TBB::tbb)
feedline_need(libhwy-dev hwy CONFIG LINK hwy::hwy)
feedline_need(libjpeg-dev JPEG LINK JPEG::JPEG)
feedline_need(libpng-dev PNG LINK PNG::PNG)
feedline_need(libtiff-dev TIFF 4.5 LINK TIFF::TIFF)
feedline_need(libgif-dev GIF 5 LINK GIF::GIF)
feedline_need(zlib1g-dev ZLIB LINK ZLIB::ZLIB)
feedline_need_plain(libdeflate-dev deflate libdeflate.h)
feedline_need_plain(libwebp-dev webpdemux webp/demux.h)
feedline_need_plain(libwebp-dev webp webp/decode.h)
feedline_need_plain(libsimdjson-dev simdjson simdjson.h)
feedline_need(libcurl4-openssl-dev CURL 7.68 LINK CURL::libcurl)
feedline_need(libssl-dev OpenSSL 1.1.1 LINK OpenSSL::SSL OpenSSL::Crypto)
feedline_need(libexpat1-dev EXPAT LINK EXPAT::EXPAT)
feedline_need(libc6-dev Threads LINK Threads::Threads ${CMAKE_DL_LIBS})

# The C library has iconv. Where GNU's is installed too, as conda does, its header hides that one.
feedline_import(iconv iconv.h)
if(TARGET feedline::iconv)
  feedline_need_plain(libc6-dev iconv iconv.h)
endif()

# Of these, only the headers are used.
feedline_need(libboost-dev Boost 1.74 CONFIG)
feedline_need(nlohmann-json3-dev nlohmann_json CONFIG)
find_path(FEEDLINE_XXHASH_INCLUDE_DIR xxhash.h)
mark_as_advanced(FEEDLINE_XXHASH_INCLUDE_DIR)
if(NOT FEEDLINE_XXHASH_INCLUDE_DIR)
  feedline_lack(libxxhash-dev xxHash)
endif()

if(FEEDLINE_PROGRAMS)
  feedline_need(libcli11-dev CLI11 CONFIG)
  feedline_need(libbenchmark-dev benchmark CONFIG)
endif()
if(FEEDLINE_TESTS)
  feedline_need(libgmock-dev GTest CONFIG)
endif()

# The original libjpeg goes by the same name, but cannot decode a region, and gives other pixels.
if(JPEG_FOUND)
  set(CMAKE_REQUIRED_INCLUDES ${JPEG_INCLUDE_DIRS})
  set(CMAKE_REQUIRED_QUIET ON)
  check_cxx_symbol_exists(LIBJPEG_TURBO_VERSION jconfig.h FEEDLINE_JPEG_IS_TURBO)
  if(NOT FEEDLINE_JPEG_IS_TURBO)
    unset(FEEDLINE_JPEG_IS_TURBO CACHE)
    feedline_lack(libjpeg-dev "libjpeg-turbo (${JPEG_INCLUDE_DIRS} has another libjpeg)")
  endif()
endif()

if(missing_packages)
  list(REMOVE_DUPLICATES missing_packages)
  list(JOIN missing_packages " " missing_packages)
  list(JOIN missing_libraries ", " missing_libraries)
  message(FATAL_ERROR "Feedline needs libraries that are missing or too old:\n"
                      "  ${missing_libraries}\n"
                      "On Debian 12, Ubuntu 24.04 or later, this installs them:\n"
                      "  sudo apt-get install ${missing_packages}")
endif()
