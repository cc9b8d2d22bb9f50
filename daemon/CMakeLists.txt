mirror_module(daemon FOLDER daemon USES util address net git model store bundle client serve LIBRARIES spdlog::spdlog)
