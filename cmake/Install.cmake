include(GNUInstallDirs)

install(TARGETS mirror)
install(FILES systemd/mirror.toml systemd/haproxy.cfg DESTINATION "${CMAKE_INSTALL_DATADIR}/mirror")
install(FILES systemd/mirror.sysusers DESTINATION lib/sysusers.d RENAME mirror.conf)
install(FILES README.md SECURITY.md CONTRIBUTING.md LICENSE TYPE DOC)
install(DIRECTORY docs TYPE DOC)

# The units name the program by its whole path, which is known only once `cmake --install --prefix` runs.
install(CODE "
    set(unit_sources [[${PROJECT_SOURCE_DIR}/systemd]])
    set(program_folder [[${CMAKE_INSTALL_BINDIR}]])
    set(data_folder [[${CMAKE_INSTALL_DATADIR}]])")
install(SCRIPT cmake/InstallUnits.cmake)

if(CMAKE_CROSSCOMPILING AND NOT CMAKE_CROSSCOMPILING_EMULATOR)
    message(WARNING "With no CMAKE_CROSSCOMPILING_EMULATOR, there will be no man page and no completions")
    return()
endif()

# Installs what `mirror ARGUMENTS...` prints, as `path`.
function(install_printed path)
    cmake_path(GET path FILENAME name)
    cmake_path(GET path PARENT_PATH folder)
    set(printed "${PROJECT_BINARY_DIR}/printed/${name}")
    add_custom_command(OUTPUT "${printed}" COMMAND mirror ${ARGN} > "${printed}" DEPENDS mirror)
    target_sources(printed_files PRIVATE "${printed}")
    install(FILES "${printed}" DESTINATION "${folder}")
endfunction()

file(MAKE_DIRECTORY "${PROJECT_BINARY_DIR}/printed")
add_custom_target(printed_files ALL)
install_printed("${CMAKE_INSTALL_MANDIR}/man1/mirror.1" man)
install_printed("${CMAKE_INSTALL_DATADIR}/bash-completion/completions/mirror" completions bash)
install_printed("${CMAKE_INSTALL_DATADIR}/zsh/site-functions/_mirror" completions zsh)
install_printed("${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d/mirror.fish" completions fish)
