# Static linking. It changes only what the imported targets link, so both kinds of build compile the same objects.

set(standalone_folder "${PROJECT_SOURCE_DIR}/src/standalone")
# Position-independent, so that the daemon keeps its randomised addresses. Without unused sections, because
# libarchive's table of formats would otherwise bring in libxml2 and ICU.
set(static_options -static-pie -Wl,--gc-sections)

# Each imported target, and the name of its archive.
set(archived_libraries
    LibArchive::LibArchive=archive SQLite::SQLite3=sqlite3 OpenSSL::SSL=ssl OpenSSL::Crypto=crypto ZLIB::ZLIB=z
    Boost::json=boost_json Boost::url=boost_url Boost::container=boost_container)

function(link_archive_for target archive)
    get_property(configurations TARGET ${target} PROPERTY IMPORTED_CONFIGURATIONS)
    list(TRANSFORM configurations PREPEND _)
    foreach(suffix IN LISTS configurations ITEMS "")
        set_property(TARGET ${target} PROPERTY IMPORTED_LOCATION${suffix} "${archive}")
    endforeach()
endfunction()

# For libraries that Debian has no archive of, but whose headers hold their whole implementation.
function(compile_from_headers target name)
    get_target_property(type ${target} TYPE)
    if(type MATCHES "INTERFACE|STATIC")
        return()
    endif()
    add_library(compiled_${name} STATIC "${standalone_folder}/${name}.cc")
    foreach(property INCLUDE_DIRECTORIES COMPILE_DEFINITIONS COMPILE_OPTIONS)
        set_property(TARGET compiled_${name} APPEND PROPERTY ${property}
                     "$<TARGET_PROPERTY:${target},INTERFACE_${property}>")
    endforeach()
    set_target_properties(compiled_${name} PROPERTIES UNITY_BUILD OFF)
    link_archive_for(${target} "${PROJECT_BINARY_DIR}/libcompiled_${name}.a")
    add_dependencies(${target} compiled_${name})
endfunction()

# Has a program linked statically, if this build is static.
function(link_standalone program)
    if(TARGET standalone)
        target_link_libraries(${program} PRIVATE standalone)
        set_target_properties(${program} PROPERTIES
            SKIP_BUILD_RPATH ON CXX_LINKER_LAUNCHER "${PROJECT_SOURCE_DIR}/cmake/link-static")
    endif()
endfunction()

# Sanitizers need shared libraries.
if(NOT MIRROR_STATIC OR MIRROR_SANITIZE OR MIRROR_SANITIZE_THREADS OR MIRROR_FUZZ)
    return()
endif()

list(TRANSFORM archived_libraries REPLACE ".*=" "" OUTPUT_VARIABLE archive_names)
foreach(name IN LISTS archive_names ITEMS nettle lzma bz2 zstd yaml crypt)
    find_library(archive_${name} lib${name}.a)
    if(NOT archive_${name})
        message(FATAL_ERROR "Cannot link statically without lib${name}.a. Pass -DMIRROR_STATIC=OFF to link dynamically.")
    endif()
endforeach()
# What libarchive and OpenSSL call.
set(archive_helpers ${archive_nettle} ${archive_lzma} ${archive_bz2} ${archive_zstd} ${archive_z})

foreach(pair IN LISTS archived_libraries)
    string(REGEX MATCH "(.*)=(.*)" pair "${pair}")
    if(TARGET ${CMAKE_MATCH_1})
        link_archive_for(${CMAKE_MATCH_1} "${archive_${CMAKE_MATCH_2}}")
    endif()
endforeach()
foreach(name IN ITEMS crypt yaml zstd)
    set_property(TARGET PkgConfig::${name} PROPERTY INTERFACE_LINK_LIBRARIES "${archive_${name}}")
endforeach()
set_property(TARGET LibArchive::LibArchive APPEND PROPERTY INTERFACE_LINK_LIBRARIES ${archive_helpers} OpenSSL::Crypto)
set_property(TARGET OpenSSL::Crypto APPEND PROPERTY INTERFACE_LINK_LIBRARIES ${archive_helpers})
compile_from_headers(fmt::fmt fmt)
compile_from_headers(spdlog::spdlog spdlog)
compile_from_headers(tomlplusplus::tomlplusplus toml)

add_library(standalone OBJECT "${standalone_folder}/runtime.cpp")
set_target_properties(standalone PROPERTIES UNITY_BUILD OFF)
target_link_libraries(standalone PRIVATE OpenSSL::Crypto)
target_link_options(standalone INTERFACE ${static_options} LINKER:--wrap=dlopen,--wrap=__libc_dlopen_mode)
