cmake_minimum_required(VERSION 3.22)
project(mirror VERSION 0.1.0 LANGUAGES CXX)

option(MIRROR_TESTS "Build the unit tests" OFF)
option(MIRROR_WERROR "Treat warnings as errors" OFF)
option(MIRROR_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(MIRROR_SANITIZE_THREADS "Build with ThreadSanitizer" OFF)

include(cmake/Toolchain.cmake)
include(cmake/Dependencies.cmake)
include(cmake/EmbedManifests.cmake)
include(cmake/Module.cmake)

add_subdirectory(src)
add_subdirectory(daemon)
add_subdirectory(mirror_tool)
if(MIRROR_TESTS)
    add_subdirectory(tests)
endif()
