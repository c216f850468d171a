add_executable(training_log training_log.c)
target_link_libraries(training_log PRIVATE batten)
add_dependencies(c_tests training_log)

add_test(NAME example_training_log
         COMMAND ${CMAKE_COMMAND}
                 "-DPROGRAM=${CMAKE_CROSSCOMPILING_EMULATOR};$<TARGET_FILE:training_log>" -P
                 ${CMAKE_CURRENT_SOURCE_DIR}/check_training_log.cmake)
