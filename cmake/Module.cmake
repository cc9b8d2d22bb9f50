# mirror_module(NAME [FOLDER folder] [USES module...] [LIBRARIES target...])
#
# One static library from src/NAME/, with its headers in include/mirror/NAME/. A module with a FOLDER of its
# own keeps both there, and is included as "FOLDER/header.hpp".
function(mirror_module name)
    cmake_parse_arguments(PARSE_ARGV 1 arg "" "FOLDER" "USES;LIBRARIES")
    if(arg_FOLDER)
        set(include_root "${PROJECT_SOURCE_DIR}")
    else()
        set(include_root "${PROJECT_SOURCE_DIR}/include")
        set(arg_FOLDER "src/${name}")
    endif()
    file(GLOB_RECURSE sources CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/${arg_FOLDER}/*.cpp")
    list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
    list(TRANSFORM arg_USES PREPEND mirror_)
    add_library(mirror_${name} STATIC ${sources})
    target_include_directories(mirror_${name} PUBLIC "${include_root}")
    target_link_libraries(mirror_${name} PUBLIC ${arg_USES} ${arg_LIBRARIES})
endfunction()
