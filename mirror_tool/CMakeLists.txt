mirror_module(tool FOLDER mirror_tool
    USES util address tls manifest discover fetch policy snapshot store bundle sync report clientenv isolate doctor proxy cache record daemon
    LIBRARIES CLI11::CLI11)
target_compile_definitions(mirror_tool PRIVATE MIRROR_VERSION="${PROJECT_VERSION}")

add_executable(mirror main.cpp)
target_link_libraries(mirror PRIVATE mirror_tool)
