set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")

if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
set(CMAKE_CXX_FLAGS_DEBUG "-g1")

# Each module compiles as one file, in a fraction of the time. So no two of its files may use one private name.
option(CMAKE_UNITY_BUILD "Compile each module as one file" ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)

find_program(CCACHE ccache)
if(CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
    set(CMAKE_CXX_COMPILER_LAUNCHER "${CCACHE}")
endif()

add_compile_options(-Wall -Wextra)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
    # False alarms: GCC 12 on "literal" + std::string, on Asio's allocator for coroutine frames, and on
    # private types in sources that a unity build includes.
    add_compile_options(-Wno-restrict -Wno-mismatched-new-delete -Wno-subobject-linkage)
endif()
if(MIRROR_WERROR)
    add_compile_options(-Werror)
endif()
if(MIRROR_SANITIZE)
    add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all -D_GLIBCXX_ASSERTIONS)
    add_link_options(-fsanitize=address,undefined)
    if(NOT MIRROR_FUZZ)
        # The data for UBSan's messages takes a quarter of a second to load, and the tests start the program
        # thousands of times. So a failed check traps, and ASan's handle_sigill=1 prints where.
        add_compile_options(-fsanitize-undefined-trap-on-error)
    endif()
endif()
if(MIRROR_SANITIZE_THREADS)
    # Asio has fences, which the sanitizer cannot follow and GCC warns of.
    add_compile_options(-fsanitize=thread $<$<CXX_COMPILER_ID:GNU>:-Wno-tsan>)
    add_link_options(-fsanitize=thread)
endif()
