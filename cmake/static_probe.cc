// Links statically only if all that the program calls of these libraries does.

#include <archive.h>
#include <nss.h>
#include <openssl/ssl.h>

int main() {
    archive* reader = archive_read_new();
    return archive_read_support_filter_bzip2(reader) + archive_read_support_filter_gzip(reader) +
           archive_read_support_filter_xz(reader) + archive_read_support_format_tar(reader) +
           archive_read_support_format_zip(reader) + archive_write_set_format_pax_restricted(archive_write_new()) +
           __nss_configure_lookup("hosts", "files") + (SSL_CTX_new(TLS_method()) == nullptr ? 1 : 0);
}
