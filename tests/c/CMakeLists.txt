# Each test_*.c is one cmocka program. The files in support/ serve them all.

add_library(cmocka_dependency INTERFACE)
batten_find_libraries(cmocka_dependency cmocka.h:cmocka:libcmocka-dev)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.c)
add_library(test_support STATIC ${support_sources})
target_include_directories(test_support PUBLIC . ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(test_support PUBLIC batten_internal cmocka_dependency)

file(GLOB_RECURSE test_sources CONFIGURE_DEPENDS test_*.c)
foreach(source ${test_sources})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE test_support)
  add_test(NAME ${name} COMMAND ${name})
  add_dependencies(c_tests ${name})
endforeach()
target_compile_definitions(test_golden PRIVATE GOLDEN_FOLDER="${PROJECT_SOURCE_DIR}/tests/golden")

# Compiling it is the test.
add_library(pinned_interface OBJECT pinned_interface.c)
target_include_directories(pinned_interface PRIVATE ${PROJECT_SOURCE_DIR}/include)

add_dependencies(c_tests batten batten_static pinned_interface)
foreach(library batten batten_static)
  add_test(NAME ${library}_exports
           COMMAND ${CMAKE_COMMAND} -DNM=${CMAKE_NM} -DLIBRARY=$<TARGET_FILE:${library}>
                   -P ${CMAKE_CURRENT_SOURCE_DIR}/check_exports.cmake)
endforeach()

add_dependencies(c_tests training_log)
add_test(NAME example_training_log
         COMMAND ${CMAKE_COMMAND}
                 "-DPROGRAM=${CMAKE_CROSSCOMPILING_EMULATOR};$<TARGET_FILE:training_log>" -P
                 ${CMAKE_CURRENT_SOURCE_DIR}/check_training_log.cmake)
