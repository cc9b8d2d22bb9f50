"""git-http-backend under fcgiwrap, behind nginx."""

import re
from pathlib import Path

from bench.context import Context
from bench.processes import family_cpu, own_cpu, run
from bench.servers import nginx
from bench.servers.server import free_port, launch


class GitBackend:
    def __init__(self, context: Context, root: Path) -> None:
        folder = context.folder("git-backend")
        self.port = free_port()
        self._times = folder / "times"
        self._times.touch()
        # fcgiwrap never reaps, so its children's time would be lost. The last line of `times` leaves out the shell's.
        wrapper, socket = folder / "backend", folder / "socket"
        backend = Path(run("git", "--exec-path").strip(), "git-http-backend")
        wrapper.write_text(f"#!/bin/bash\n{backend}\ntimes >>{self._times}\n")
        wrapper.chmod(0o700)
        self._fcgiwrap = launch(context, ["fcgiwrap", "-p", wrapper, "-s", f"unix:{socket}"], socket.exists)
        site = f"""
            server {{
                listen 127.0.0.1:{self.port};
                location / {{
                    fastcgi_pass unix:{socket};
                    fastcgi_buffers 64 64k;
                    fastcgi_max_temp_file_size 0;
                    fastcgi_param SCRIPT_FILENAME {wrapper};
                    fastcgi_param GIT_PROJECT_ROOT {root};
                    fastcgi_param GIT_HTTP_EXPORT_ALL 1;
                    fastcgi_param GIT_PROTOCOL $http_git_protocol;
                    fastcgi_param PATH_INFO $uri;
                    fastcgi_param QUERY_STRING $query_string;
                    fastcgi_param REQUEST_METHOD $request_method;
                    fastcgi_param CONTENT_TYPE $content_type;
                    fastcgi_param CONTENT_LENGTH $content_length;
                }}
            }}
        """
        self._nginx = nginx.start(context, folder, self.port, site)

    def cpu(self) -> float:
        reported = " ".join(self._times.read_text().splitlines()[1::2])
        children = sum(60 * int(minutes) + float(seconds) for minutes, seconds in re.findall(r"(\d+)m(\S+)s", reported))
        return children + own_cpu(self._fcgiwrap) + family_cpu(self._nginx)
