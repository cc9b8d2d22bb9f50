find_package(Catch2 CONFIG REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS "*.cpp")
list(FILTER sources EXCLUDE REGEX "/scenarios/injector/")
add_executable(mirror_tests ${sources})
target_include_directories(mirror_tests PRIVATE "${CMAKE_CURRENT_SOURCE_DIR}")
target_link_libraries(mirror_tests PRIVATE mirror_tool Catch2::Catch2)
target_compile_definitions(mirror_tests PRIVATE MIRROR_FUZZ_INPUTS="${CMAKE_CURRENT_SOURCE_DIR}/fuzz/inputs")
# Assertions expand to much code, and optimising it would only slow the build.
target_compile_options(mirror_tests PRIVATE -O0)
set_source_files_properties(main.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

add_subdirectory(scenarios/injector)
