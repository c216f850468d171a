find_package(Python 3.11 COMPONENTS Interpreter Development.Module)
if(NOT Python_FOUND)
  batten_missing("Python 3.11 or later, with its headers" python3-dev)
endif()

file(GLOB extension_sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/ext/*.c)
Python_add_library(batten_python MODULE ${extension_sources})
target_compile_definitions(batten_python PRIVATE Py_LIMITED_API=0x030B0000)
target_link_libraries(batten_python PRIVATE batten_commands batten_internal)
set_target_properties(batten_python PROPERTIES OUTPUT_NAME _core SUFFIX .abi3.so)
if(NOT APPLE)
  # Another copy of the library in the process must neither see this one nor stand in for it.
  target_link_options(batten_python PRIVATE LINKER:--exclude-libs,ALL)
endif()

if(SKBUILD)
  install(TARGETS batten_python LIBRARY DESTINATION batten)
else()
  set_target_properties(batten_python PROPERTIES LIBRARY_OUTPUT_DIRECTORY
                                                 ${CMAKE_CURRENT_SOURCE_DIR}/batten)
endif()
