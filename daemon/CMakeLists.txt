mirror_module(daemon FOLDER daemon
    USES util address tls git document http store clientenv proxy admin cache
    LIBRARIES spdlog::spdlog)
