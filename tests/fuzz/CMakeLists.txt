# Only for scripts/fuzz. The unit tests compile the same targets without libFuzzer.

add_library(fuzzer_clock OBJECT clock.cpp)

foreach(name bundles cache_headers packages packets ranges scanners urls)
    add_executable(fuzz_${name} ${name}.cpp)
    target_compile_definitions(fuzz_${name} PRIVATE MIRROR_LIBFUZZER)
    target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
    target_link_libraries(fuzz_${name} PRIVATE fuzzer_clock mirror_bundle mirror_scan mirror_serve)
endforeach()
target_sources(fuzz_bundles PRIVATE bundle_recipe.cpp)
