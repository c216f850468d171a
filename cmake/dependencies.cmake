# Finds the system libraries, and names the packages to install for those that are missing.

function(batten_missing what packages)
  message(FATAL_ERROR "Batten needs ${what}. On Debian or Ubuntu, run:\n"
                      "  apt-get install ${packages}")
endfunction()

# Links `target` to libraries, each given as header:library:package.
function(batten_find_libraries target)
  foreach(entry ${ARGN})
    string(REPLACE ":" ";" entry ${entry})
    list(POP_FRONT entry header library package)
    find_path(${library}_INCLUDE_DIR ${header})
    find_library(${library}_LIBRARY ${library})
    if(${library}_INCLUDE_DIR AND ${library}_LIBRARY)
      target_include_directories(${target} SYSTEM INTERFACE ${${library}_INCLUDE_DIR})
      target_link_libraries(${target} INTERFACE ${${library}_LIBRARY})
    else()
      list(APPEND missing ${library})
      list(APPEND packages ${package})
    endif()
  endforeach()
  if(missing)
    list(REMOVE_DUPLICATES packages)
    list(JOIN missing ", " missing)
    list(JOIN packages " " packages)
    batten_missing("these libraries, with their headers: ${missing}" "${packages}")
  endif()
endfunction()

set(batten_system_libraries
    zstd.h:zstd:libzstd-dev
    lz4frame.h:lz4:liblz4-dev
    snappy-c.h:snappy:libsnappy-dev
    brotli/decode.h:brotlidec:libbrotli-dev
    brotli/encode.h:brotlienc:libbrotli-dev
    libdeflate.h:deflate:libdeflate-dev
    xxhash.h:xxhash:libxxhash-dev
    openssl/evp.h:crypto:libssl-dev
    zip.h:zip:libzip-dev)

if(APPLE)
  set(batten_cxx_library c++)
else()
  set(batten_cxx_library stdc++)
endif()

find_package(Threads REQUIRED)
add_library(batten_dependencies INTERFACE)
target_link_libraries(batten_dependencies INTERFACE Threads::Threads m ${batten_cxx_library})
batten_find_libraries(batten_dependencies ${batten_system_libraries})
