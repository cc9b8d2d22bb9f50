# Run by `cmake --install`: installs the systemd units, with ExecStart naming the installed program.

get_filename_component(unit_prefix "${CMAKE_INSTALL_PREFIX}/" ABSOLUTE)
get_filename_component(program "${program_folder}/mirror" ABSOLUTE BASE_DIR "${unit_prefix}")
string(REPLACE "%" "%%" program "${program}")
if(program MATCHES " ")
    set(program "\"${program}\"")
endif()

function(install_units pattern folder)
    get_filename_component(folder "${folder}" ABSOLUTE BASE_DIR "${unit_prefix}")
    file(GLOB units "${unit_sources}/${pattern}")
    foreach(unit IN LISTS units)
        get_filename_component(name "${unit}" NAME)
        file(READ "${unit}" text)
        string(REPLACE "ExecStart=/usr/bin/mirror" "ExecStart=${program}" text "${text}")
        # file(INSTALL) first, for the folders, the mode and the list of installed files.
        file(INSTALL "${unit}" DESTINATION "${folder}")
        file(WRITE "$ENV{DESTDIR}${folder}/${name}" "${text}")
    endforeach()
    set(CMAKE_INSTALL_MANIFEST_FILES "${CMAKE_INSTALL_MANIFEST_FILES}" PARENT_SCOPE)
endfunction()

foreach(kind service socket timer)
    install_units("*.${kind}" lib/systemd/system)
endforeach()
# Not lib/systemd/user, which systemd does not search under ~/.local.
install_units("user/*.service" "${data_folder}/systemd/user")
