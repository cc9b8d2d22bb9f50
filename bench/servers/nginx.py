"""nginx as a proxy cache, or as a fast origin."""

import os
from pathlib import Path

from bench.context import Context
from bench.origin import CACHE_CONTROL, Upstream
from bench.processes import CLIENT_CORE, SERVER_CORE
from bench.servers.server import Server, free_port, is_listening, launch


def start(context: Context, folder: Path, port: int, site: str, cores: set[int] = SERVER_CORE) -> int:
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
    return launch(
        context, ["nginx", "-p", folder, "-c", folder / "nginx.conf"], lambda: is_listening(port), cores=cores
    )


def _serve_files(context: Context, origin: Upstream, scheme: str, cores: set[int], locations: str = "") -> int:
    port = free_port()
    site = f"""
        server {{
            listen 127.0.0.1:{port} {"ssl" if scheme == "https" else ""};
            ssl_certificate {origin.certificate};
            ssl_certificate_key {origin.key};
            root {origin.folder};
            {locations}
        }}
    """
    start(context, context.folder("nginx"), port, site, cores)
    return port


def static_site(context: Context, origin: Upstream) -> str:
    """Serves the origin's files over HTTPS. Returns their folder's URL."""
    return f"https://127.0.0.1:{_serve_files(context, origin, 'https', SERVER_CORE)}/"


class FastOrigin(Upstream):
    """It runs on the client's core, which leaves the other to the cache."""

    def _listen(self, context: Context, scheme: str) -> int:
        return _serve_files(context, self, scheme, CLIENT_CORE, self._locations())

    def _locations(self) -> str:
        return f'location / {{ add_header Cache-Control "{CACHE_CONTROL}"; }}'


def cache(context: Context, origin: Upstream, cipher: tuple[str, str]) -> Server:
    folder, port, tls_port = context.folder("nginx"), free_port(), free_port()
    version, name = cipher
    site = f"""
        proxy_cache_path {folder}/cache keys_zone=files:10m inactive=1d use_temp_path=off;
        upstream origin {{
            server 127.0.0.1:{origin.ports["http"]};
            keepalive 64;
            keepalive_requests 100000000;
        }}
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
                proxy_pass http://origin;
                proxy_http_version 1.1;
                proxy_set_header Connection "";
                # The defaults would read and write a large file in pages.
                proxy_buffers 16 64k;
                proxy_temp_file_write_size 512k;
                proxy_cache files;
                proxy_cache_lock on;
                proxy_cache_lock_age 60s;
                proxy_cache_lock_timeout 60s;
                add_header X-Cache $upstream_cache_status;
            }}
        }}
    """
    return Server(start(context, folder, port, site), port, "X-Cache", "HIT", origin.ca, tls_port)
