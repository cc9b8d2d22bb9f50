// Linked into the static program alone. It keeps glibc and OpenSSL from loading the machine's own modules and
// configuration, which belong to other versions of both.

#include <nss.h>
#include <openssl/crypto.h>

// The linker sends every attempt to load a library here: OpenSSL's providers and SQLite's extensions, and
// glibc's own name services, character sets and IDN. Each takes it for a library that is not installed.
// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming): the linker chooses these names.
extern "C" void* __wrap_dlopen(const char* /*file*/, int /*mode*/) {
    return nullptr;
}

extern "C" void* __wrap___libc_dlopen_mode(const char* /*file*/, int /*mode*/) {
    return nullptr;
}
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)

namespace {

// Before any other constructor, since OpenSSL reads its configuration on first use.
[[gnu::constructor(101)]] void stand_alone() {
    // These two are built in. An nsswitch.conf that names only others would leave no way to find a host.
    __nss_configure_lookup("hosts", "files dns");
    // An openssl.cnf that activates only the FIPS provider would leave no algorithm.
    OPENSSL_init_crypto(OPENSSL_INIT_NO_LOAD_CONFIG, nullptr);
}

} // namespace
