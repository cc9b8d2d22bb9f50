mirror_module(daemon FOLDER daemon
    USES util address tls git document http store clientenv proxy cache
    LIBRARIES spdlog::spdlog)
