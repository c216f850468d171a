# Installs the headers and libraries, with a CMake package and a pkg-config file. Both find the rest
# from their own place, so `cmake --install --prefix` and a moved prefix work.

include(CMakePackageConfigHelpers)

list(TRANSFORM batten_system_libraries REPLACE "^.*:(.*):.*$" "-l\\1" OUTPUT_VARIABLE link_flags)
list(APPEND link_flags -l${batten_cxx_library} -lm -pthread)
target_link_libraries(batten_static INTERFACE "$<INSTALL_INTERFACE:${link_flags}>")

install(TARGETS batten batten_static EXPORT batten INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/batten TYPE INCLUDE)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/batten)
install(EXPORT batten NAMESPACE batten:: FILE batten-config.cmake DESTINATION ${package_folder})
# A program written against one release works with every later one.
write_basic_package_version_file(batten-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/batten-config-version.cmake DESTINATION ${package_folder})

list(JOIN link_flags " " private_libraries)
file(RELATIVE_PATH include_from_lib ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/batten.pc.in batten.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/batten.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
