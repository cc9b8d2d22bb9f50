# Static linking. It changes only what the imported targets link, so both kinds of build compile the same objects.

include(CheckCXXSourceCompiles)

set(standalone_folder "${PROJECT_SOURCE_DIR}/src/standalone")
# Position-independent, so that the daemon keeps its randomised addresses. Without unused sections, because
# libarchive's table of formats would otherwise bring in libxml2 and ICU.
set(static_options -static-pie -Wl,--gc-sections)

# Each imported target, and the name of its archive.
set(archived_libraries
    LibArchive::LibArchive=archive SQLite::SQLite3=sqlite3 OpenSSL::SSL=ssl OpenSSL::Crypto=crypto ZLIB::ZLIB=z
    Boost::json=boost_json Boost::url=boost_url Boost::container=boost_container)

# Sets archive_NAME for each library, archive_helpers to what they call, and `result` to why they will not do.
function(find_archives result)
    list(TRANSFORM archived_libraries REPLACE ".*=" "" OUTPUT_VARIABLE names)
    set(archives "")
    foreach(name IN LISTS names ITEMS zstd)
        find_library(archive_${name} lib${name}.a)
        if(NOT archive_${name})
            set(${result} "there is no lib${name}.a" PARENT_SCOPE)
            return()
        endif()
        list(APPEND archives "${archive_${name}}")
    endforeach()
    # Which of these libarchive and OpenSSL need depends on how they were built.
    set(helpers "")
    foreach(name IN ITEMS nettle lzma bz2 zstd z)
        find_library(archive_${name} lib${name}.a)
        if(archive_${name})
            list(APPEND helpers "${archive_${name}}")
        endif()
    endforeach()
    set(archive_helpers ${helpers} PARENT_SCOPE)

    if(NOT static_link_works)
        unset(static_link_works CACHE) # Packages may have been installed since.
    endif()
    file(READ "${PROJECT_SOURCE_DIR}/cmake/static_probe.cc" probe)
    set(CMAKE_REQUIRED_QUIET ON)
    set(CMAKE_REQUIRED_INCLUDES ${LibArchive_INCLUDE_DIRS} ${OPENSSL_INCLUDE_DIR})
    set(CMAKE_REQUIRED_LINK_OPTIONS ${static_options})
    set(CMAKE_REQUIRED_LIBRARIES ${archives} ${helpers} ${archive_crypto})
    check_cxx_source_compiles("${probe}" static_link_works)
    if(NOT static_link_works)
        set(${result} "a small program does not link statically with glibc, libarchive and OpenSSL" PARENT_SCOPE)
    endif()
endfunction()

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

set(static_obstacle "")
if(NOT MIRROR_STATIC)
    return()
elseif(MIRROR_SANITIZE OR MIRROR_SANITIZE_THREADS OR MIRROR_FUZZ)
    set(static_obstacle "sanitizers need shared libraries")
else()
    find_archives(static_obstacle)
endif()
if(static_obstacle AND MIRROR_STATIC STREQUAL "AUTO")
    message(STATUS "Linking dynamically, because ${static_obstacle}")
    return()
elseif(static_obstacle)
    message(FATAL_ERROR "Cannot link statically, because ${static_obstacle}. Pass -DMIRROR_STATIC=OFF to do without.")
endif()

foreach(pair IN LISTS archived_libraries)
    string(REGEX MATCH "(.*)=(.*)" pair "${pair}")
    if(TARGET ${CMAKE_MATCH_1})
        link_archive_for(${CMAKE_MATCH_1} "${archive_${CMAKE_MATCH_2}}")
    endif()
endforeach()
set_property(TARGET PkgConfig::zstd PROPERTY INTERFACE_LINK_LIBRARIES "${archive_zstd}")
set_property(TARGET LibArchive::LibArchive APPEND PROPERTY INTERFACE_LINK_LIBRARIES ${archive_helpers} OpenSSL::Crypto)
set_property(TARGET OpenSSL::Crypto APPEND PROPERTY INTERFACE_LINK_LIBRARIES ${archive_helpers})
compile_from_headers(fmt::fmt fmt)
compile_from_headers(spdlog::spdlog spdlog)
compile_from_headers(tomlplusplus::tomlplusplus toml)

add_library(standalone OBJECT "${standalone_folder}/runtime.cpp")
set_target_properties(standalone PROPERTIES UNITY_BUILD OFF)
target_link_libraries(standalone PRIVATE OpenSSL::Crypto)
target_link_options(standalone INTERFACE ${static_options} LINKER:--wrap=dlopen,--wrap=__libc_dlopen_mode)
