# The library in three forms, from one set of objects:
#   batten           shared
#   batten_static    static
#   batten_internal  for the CLI, the extension and the tests; never installed

file(GLOB_RECURSE batten_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/*.c
     ${PROJECT_SOURCE_DIR}/src/*.cpp)
add_library(batten_objects OBJECT ${batten_sources})
target_include_directories(batten_objects PRIVATE include src)
target_link_libraries(batten_objects PRIVATE batten_dependencies)
# The one C++ file wraps <charconv>.
target_compile_features(batten_objects PRIVATE cxx_std_17)
set_target_properties(batten_objects PROPERTIES CXX_VISIBILITY_PRESET hidden)
set_source_files_properties(src/scalar/charconv.cpp PROPERTIES COMPILE_OPTIONS -fno-exceptions)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  set_source_files_properties(src/base/cpu.c src/base/kernels_avx2.c PROPERTIES COMPILE_DEFINITIONS BT_HAS_AVX2_KERNELS)
  set_source_files_properties(src/base/kernels_avx2.c PROPERTIES COMPILE_OPTIONS "-mavx2;-mbmi;-mbmi2;-mpopcnt")
endif()

add_library(batten_internal STATIC $<TARGET_OBJECTS:batten_objects>)
target_include_directories(batten_internal PUBLIC include)
target_link_libraries(batten_internal PUBLIC batten_dependencies)

if(SKBUILD)
  return()
endif()

add_library(batten SHARED $<TARGET_OBJECTS:batten_objects>)
set_target_properties(batten PROPERTIES VERSION ${PROJECT_VERSION}
                                        SOVERSION ${PROJECT_VERSION_MAJOR})
target_include_directories(batten PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_libraries(batten PRIVATE batten_dependencies)
if(NOT APPLE)
  # The pool's threads run this library's code for as long as the process lives.
  target_link_options(batten PRIVATE LINKER:-z,nodelete)
endif()

# An archive ignores visibility, so its objects are linked into one whose hidden symbols are local.
set(prelinked ${PROJECT_BINARY_DIR}/batten_prelinked.o)
if(NOT APPLE)
  set(localize COMMAND ${CMAKE_OBJCOPY} --localize-hidden ${prelinked})
endif()
add_custom_command(
  OUTPUT ${prelinked}
  COMMAND ${CMAKE_LINKER} -r -o ${prelinked} $<TARGET_OBJECTS:batten_objects>
  ${localize}
  DEPENDS batten_objects $<TARGET_OBJECTS:batten_objects>
  COMMAND_EXPAND_LISTS)
add_library(batten_static STATIC ${prelinked})
set_target_properties(batten_static PROPERTIES OUTPUT_NAME batten LINKER_LANGUAGE C)
target_include_directories(batten_static PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_libraries(batten_static PUBLIC $<BUILD_INTERFACE:batten_dependencies>)

# The names that the installed package gives, for projects that take Batten by add_subdirectory().
add_library(batten::batten ALIAS batten)
add_library(batten::batten_static ALIAS batten_static)
