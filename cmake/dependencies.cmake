# Finds the system libraries, and names the package to install for any that is missing.

function(batten_find_library target header library package)
  find_path(${library}_INCLUDE_DIR ${header})
  find_library(${library}_LIBRARY ${library})
  if(NOT ${library}_INCLUDE_DIR OR NOT ${library}_LIBRARY)
    message(FATAL_ERROR "Batten needs the ${library} library. On Debian or Ubuntu, run:\n"
                        "  apt-get install ${package}")
  endif()
  target_include_directories(${target} SYSTEM INTERFACE ${${library}_INCLUDE_DIR})
  target_link_libraries(${target} INTERFACE ${${library}_LIBRARY})
endfunction()

find_package(Threads REQUIRED)
add_library(batten_dependencies INTERFACE)
target_link_libraries(batten_dependencies INTERFACE Threads::Threads m)

batten_find_library(batten_dependencies zstd.h zstd libzstd-dev)
batten_find_library(batten_dependencies lz4frame.h lz4 liblz4-dev)
batten_find_library(batten_dependencies snappy-c.h snappy libsnappy-dev)
batten_find_library(batten_dependencies brotli/decode.h brotlidec libbrotli-dev)
batten_find_library(batten_dependencies brotli/encode.h brotlienc libbrotli-dev)
batten_find_library(batten_dependencies libdeflate.h deflate libdeflate-dev)
batten_find_library(batten_dependencies xxhash.h xxhash libxxhash-dev)
batten_find_library(batten_dependencies openssl/evp.h crypto libssl-dev)
batten_find_library(batten_dependencies json-c/json.h json-c libjson-c-dev)
batten_find_library(batten_dependencies zip.h zip libzip-dev)
