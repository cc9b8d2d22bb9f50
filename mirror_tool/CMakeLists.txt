mirror_module(tool FOLDER mirror_tool
    USES util address net model ecosystems store bundle scan pack report client serve daemon
    LIBRARIES CLI11::CLI11)
target_compile_definitions(mirror_tool PRIVATE MIRROR_VERSION="${PROJECT_VERSION}")

add_executable(mirror main.cpp)
target_link_libraries(mirror PRIVATE mirror_tool)
