# embed_files(TARGET OUTPUT GLOB PART)
#
# Compiles text files into TARGET. OUTPUT becomes a file for it to include, with the initialiser {name, text} for
# each. PART says what a name is, as for get_filename_component.
function(embed_files target output glob part)
    file(GLOB paths CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/${glob}")
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${paths})
    set(initialisers "")
    foreach(path IN LISTS paths)
        get_filename_component(name "${path}" ${part})
        file(READ "${path}" text)
        string(APPEND initialisers "{\"${name}\", R\"embedded(${text})embedded\"},\n")
    endforeach()
    set(folder "${PROJECT_BINARY_DIR}/generated")
    file(CONFIGURE OUTPUT "${folder}/${output}" CONTENT "@initialisers@" @ONLY)
    target_include_directories(${target} PRIVATE "${folder}")
endfunction()
