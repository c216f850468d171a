# The examples, against an installed Batten:  cmake -S examples -B build/examples

cmake_minimum_required(VERSION 3.25)
project(batten_examples LANGUAGES C CXX)

if(NOT TARGET batten::batten)
  find_package(batten 0.1 REQUIRED)
endif()

add_executable(training_log training_log.c)
target_link_libraries(training_log PRIVATE batten::batten)

add_executable(ragged_totals ragged_totals.cpp)
target_compile_features(ragged_totals PRIVATE cxx_std_17)
target_link_libraries(ragged_totals PRIVATE batten::batten_static)
