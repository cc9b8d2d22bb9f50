mirror_module(daemon FOLDER daemon USES util tls git http store proxy LIBRARIES spdlog::spdlog)
