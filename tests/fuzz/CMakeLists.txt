# Only for scripts/fuzz. The unit tests compile the same targets without libFuzzer.

# The parsers of modules that are slow to build, without the rest of those modules.
set(parsers
    net/http/date net/http/message net/http/range net/policy/directives net/policy/freshness net/policy/storage
    serve/route)
list(TRANSFORM parsers REPLACE ".+" "${PROJECT_SOURCE_DIR}/src/\\0.cpp")
file(GLOB bundle_reader CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/src/bundle/*.cpp")
list(FILTER bundle_reader EXCLUDE REGEX "/(base|destination|export|extract|import|inventory|shortcut)\\.cpp$")
add_library(fuzzed_parsers STATIC ${parsers} ${bundle_reader})
set_target_properties(fuzzed_parsers PROPERTIES UNITY_BUILD OFF)
target_link_libraries(fuzzed_parsers PUBLIC mirror_model LibArchive::LibArchive PkgConfig::zstd)

add_library(fuzzer_clock OBJECT clock.cpp)

foreach(name bundles cache_headers packets ranges scanners urls)
    add_executable(fuzz_${name} ${name}.cpp)
    target_compile_definitions(fuzz_${name} PRIVATE MIRROR_LIBFUZZER)
    target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
    target_link_libraries(fuzz_${name} PRIVATE fuzzer_clock fuzzed_parsers)
endforeach()
target_link_libraries(fuzz_scanners PRIVATE mirror_scan)
target_sources(fuzz_bundles PRIVATE bundle_recipe.cpp)
