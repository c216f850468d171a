# Each fuzz_*.c is one libFuzzer program. The files in support/ serve them all.

file(GLOB support_sources CONFIGURE_DEPENDS support/*.c)
add_library(fuzz_support OBJECT ${support_sources})
target_include_directories(fuzz_support PUBLIC . ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(fuzz_support PUBLIC batten_internal)

add_custom_target(fuzzers)
file(GLOB fuzz_sources CONFIGURE_DEPENDS fuzz_*.c)
foreach(source ${fuzz_sources})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE fuzz_support)
  target_link_options(${name} PRIVATE -fsanitize=fuzzer)
  add_dependencies(fuzzers ${name})
endforeach()
