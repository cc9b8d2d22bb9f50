"""Squid, decrypting TLS and caching in memory."""

import os
import shutil

from bench.context import Context
from bench.origin import HOST, Upstream
from bench.processes import run
from bench.servers.server import Server, free_port, is_listening, launch

CERTIFICATE_MAKER = "/usr/lib/squid/security_file_certgen"


def cache(context: Context, origin: Upstream, cipher: tuple[str, str]) -> Server:
    folder, port = context.folder("squid"), free_port()
    version, name = cipher
    (folder / "ca.pem").write_text(origin.ca.read_text())
    (folder / "ca.key").write_text(origin.ca_key.read_text())
    (folder / "hosts").write_text(f"127.0.0.1 {HOST}\n")
    # Squid has no setting of its own for the ciphers of TLS 1.3. It gets mirror's cheap curve, and no tickets.
    (folder / "openssl.cnf").write_text(
        "openssl_conf = init\n[init]\nssl_conf = ssl\n[ssl]\nsystem_default = tls\n[tls]\n"
        "Groups = P-256\nNumTickets = 0\n"
        f"MaxProtocol = {version}\n{'Ciphersuites' if version == 'TLSv1.3' else 'CipherString'} = {name}\n"
    )
    bump = f"tls-cert={folder}/ca.pem tls-key={folder}/ca.key dynamic_cert_mem_cache_size=16MB"
    (folder / "squid.conf").write_text(f"""
        http_port 127.0.0.1:{port} ssl-bump generate-host-certificates=on {bump}
        sslcrtd_program {CERTIFICATE_MAKER} -s {folder}/certificates -M 16MB
        sslcrtd_children 2 startup=1
        # At the first step, so that a hit opens no connection to the origin.
        ssl_bump bump all
        tls_outgoing_options cafile={folder}/ca.pem
        acl origin dstdomain -n {HOST}
        http_access allow origin
        http_access deny all

        cache_mem 1024 MB
        maximum_object_size 512 MB
        maximum_object_size_in_memory 512 MB
        read_ahead_gap 1 MB
        client_db off
        max_filedescriptors 4096
        access_log stdio:{folder}/access.log buffer-size=64KB
        buffered_logs on

        # By default it would ping, ask the system's resolver, and open a UDP port on every address.
        pinger_enable off
        hosts_file {folder}/hosts
        dns_nameservers 127.0.0.1
        udp_incoming_address 127.0.0.1
        visible_hostname bench
        pid_filename none
        netdb_filename none
        cache_log {folder}/cache.log
        coredump_dir {folder}
        shutdown_lifetime 0 seconds
    """)
    run(CERTIFICATE_MAKER, "-c", "-s", folder / "certificates", "-M", "16MB")
    user = "proxy" if os.getuid() == 0 else None  # It refuses to work as root.
    if user:
        for path in [folder, *folder.rglob("*")]:
            shutil.chown(path, user)
    pid = launch(
        context,
        # The name keeps its shared memory apart from any other Squid's.
        ["squid", "-N", "-d", "1", "-n", f"bench{port}", "-f", folder / "squid.conf"],
        lambda: is_listening(port),
        environment={"OPENSSL_CONF": str(folder / "openssl.cnf")},
        user=user,
    )
    return Server(pid, port, "X-Cache", "HIT", origin.ca)
