# Lowest layer first. scripts/check_layers.py holds every #include to these lists.
mirror_module(util
    LIBRARIES Boost::json Boost::url fmt::fmt LibArchive::LibArchive OpenSSL::Crypto Threads::Threads
              PkgConfig::yaml PkgConfig::zstd tomlplusplus::tomlplusplus ZLIB::ZLIB)
mirror_module(address USES util)
mirror_module(net PARTS tls http policy upstream s3 USES util address LIBRARIES OpenSSL::SSL)
mirror_module(git USES util address)
mirror_module(model USES util address net git)
mirror_module(ecosystems PARTS pypi conda huggingface oci USES util address net git model)
mirror_module(store PARTS storage bucket USES util address net git model LIBRARIES SQLite::SQLite3)
mirror_module(bundle USES util net git model store LIBRARIES PkgConfig::zstd)
mirror_module(scan USES util address model ecosystems)
mirror_module(pack USES util address net git model ecosystems store scan)
mirror_module(report USES util address git model ecosystems store)
mirror_module(client PARTS env isolate doctor USES util address net model ecosystems store)
mirror_module(serve PARTS offline cache record admin USES util address net git model ecosystems store report client
    LIBRARIES PkgConfig::crypt)

# These change only with the libraries, and are slow to compile.
set_source_files_properties(net/http/compiled_libraries.cpp PROPERTIES UNITY_GROUP libraries)

embed_files(mirror_model builtin_manifests.inc manifests/*.toml NAME_WLE)
embed_files(mirror_serve dashboard_files.inc src/serve/admin/dashboard/* NAME)
target_include_directories(mirror_store PRIVATE store) # For its parts.
target_include_directories(mirror_scan PRIVATE scan) # For the readers in its subfolders.
foreach(module IN ITEMS net report serve)
    target_compile_definitions(mirror_${module} PRIVATE MIRROR_VERSION="${PROJECT_VERSION}")
endforeach()
# OpenSSL's macros name the file that uses them, and a release must not depend on where it was built.
target_compile_options(mirror_net PRIVATE "-fmacro-prefix-map=${PROJECT_SOURCE_DIR}/=")
target_compile_definitions(mirror_net PUBLIC BOOST_ASIO_SEPARATE_COMPILATION BOOST_BEAST_SEPARATE_COMPILATION)
# Asio reuses the memory of this many coroutines on each thread. A request nests more than its default of two.
target_compile_definitions(mirror_net PUBLIC BOOST_ASIO_RECYCLING_ALLOCATOR_CACHE_SIZE=8)
