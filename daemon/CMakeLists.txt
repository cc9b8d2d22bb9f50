mirror_module(daemon FOLDER daemon USES util address net git model ecosystems store bundle client serve LIBRARIES spdlog::spdlog)
