"""nginx as a proxy cache, or as a fast origin."""

import os
from pathlib import Path

from bench.context import Context
from bench.origin import Origin
from bench.servers.server import Server, free_port, is_listening, launch


def start(context: Context, folder: Path, port: int, site: str) -> int:
    """One worker for its one core, with every path that Debian compiled in moved to the folder."""
    kinds = ["client_body", "proxy", "fastcgi", "scgi", "uwsgi"]
    (folder / "nginx.conf").write_text(f"""
        daemon off;
        {"user root;" if os.getuid() == 0 else ""}
        worker_processes 1;
        pid {folder}/pid;
        lock_file {folder}/lock;
        events {{ worker_connections 4096; }}
        http {{
            {" ".join(f"{kind}_temp_path {folder}/{kind};" for kind in kinds)}
            access_log {folder}/access.log combined buffer=64k flush=1s;
            sendfile on;
            tcp_nopush on;
            keepalive_requests 100000000;
            open_file_cache max=10000 inactive=10m;
            {site}
        }}
    """)
    return launch(context, ["nginx", "-p", folder, "-c", folder / "nginx.conf"], lambda: is_listening(port))


def static_site(context: Context, origin: Origin) -> str:
    """Serves the origin's files over HTTPS. Returns their folder's URL."""
    port = free_port()
    site = f"""
        server {{
            listen 127.0.0.1:{port} ssl;
            ssl_certificate {origin.certificate};
            ssl_certificate_key {origin.key};
            root {origin.folder};
        }}
    """
    start(context, context.folder("nginx"), port, site)
    return f"https://127.0.0.1:{port}/"


def cache(context: Context, origin: Origin, cipher: tuple[str, str]) -> Server:
    folder, port, tls_port = context.folder("nginx"), free_port(), free_port()
    version, name = cipher
    site = f"""
        proxy_cache_path {folder}/cache keys_zone=files:10m inactive=1d use_temp_path=off;
        server {{
            listen 127.0.0.1:{port};
            listen 127.0.0.1:{tls_port} ssl;
            ssl_certificate {origin.certificate};
            ssl_certificate_key {origin.key};
            ssl_protocols {version};
            {"ssl_conf_command Ciphersuites" if version == "TLSv1.3" else "ssl_ciphers"} {name};
            ssl_conf_command Options KTLS;
            # Several records to a read and to a write.
            ssl_buffer_size 128k;
            output_buffers 2 128k;
            location / {{
                proxy_pass http://127.0.0.1:{origin.ports["http"]};
                proxy_http_version 1.1;
                proxy_cache files;
                proxy_cache_lock on;
                proxy_cache_lock_age 60s;
                proxy_cache_lock_timeout 60s;
                add_header X-Cache $upstream_cache_status;
            }}
        }}
    """
    return Server(start(context, folder, port, site), port, "X-Cache", "HIT", origin.ca, tls_port)
