cmake_minimum_required(VERSION 3.25)

file(STRINGS include/batten/base.h version_line REGEX "define BATTEN_VERSION")
string(REGEX MATCH "[0-9]+\\.[0-9]+\\.[0-9]+" version "${version_line}")
project(batten VERSION ${version} LANGUAGES C CXX)

option(BATTEN_PYTHON "Build the Python extension" OFF)
option(BATTEN_TESTS "Build the C tests and examples" OFF)
option(BATTEN_FUZZ "Build the libFuzzer targets, which needs clang" OFF)
option(BATTEN_WERROR "Treat warnings as errors" OFF)
set(BATTEN_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

add_compile_definitions(_GNU_SOURCE)
add_compile_options(-Wall -Wextra -Wshadow -Wconversion -Wvla -Wno-missing-field-initializers
                    -ffp-contract=off
                    "$<$<COMPILE_LANGUAGE:C>:-Wstrict-prototypes;-Wmissing-prototypes>")
if(CMAKE_C_COMPILER_ID MATCHES Clang)
  add_compile_options(-Wno-enum-float-conversion) # Constants are enumerators here.
endif()
if(BATTEN_WERROR)
  add_compile_options(-Werror)
endif()
if(BATTEN_SANITIZE)
  add_compile_options(-fsanitize=${BATTEN_SANITIZE} -fno-sanitize-recover=all
                      -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${BATTEN_SANITIZE})
endif()
if(BATTEN_FUZZ)
  add_compile_options(-fsanitize=fuzzer-no-link)
  add_link_options(-fsanitize=fuzzer-no-link)
endif()

include(GNUInstallDirs)
include(cmake/dependencies.cmake)
include(cmake/library.cmake)
if(NOT SKBUILD)
  include(cmake/install.cmake)
endif()

add_subdirectory(cli)
if(BATTEN_PYTHON)
  add_subdirectory(python)
endif()
if(BATTEN_TESTS)
  enable_testing()
  add_custom_target(c_tests) # All that ctest runs.
  add_subdirectory(examples)
  add_subdirectory(tests/c)
endif()
if(BATTEN_FUZZ OR BATTEN_TESTS) # The linter needs to know how they are compiled.
  add_subdirectory(tests/fuzz EXCLUDE_FROM_ALL)
endif()
