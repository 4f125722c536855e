"""nginx, in one process, over HTTP and HTTPS."""

import subprocess
from pathlib import Path

from servers.process import HOST, NotInstalledError, Server, find_program, free_ports

ECHO_MODULE = Path("/usr/lib/nginx/modules/ngx_http_echo_module.so")

CONFIG = """
{modules}
daemon off;
master_process off;
pid {folder}/pid;
error_log stderr;
events {{ worker_connections 1000; }}
http {{
    access_log off;
    sendfile on;
    tcp_nopush on;
    keepalive_requests 1000000;
    client_body_temp_path {folder}/temp;
    proxy_temp_path {folder}/temp;
    fastcgi_temp_path {folder}/temp;
    uwsgi_temp_path {folder}/temp;
    scgi_temp_path {folder}/temp;
    split_clients $request_id $is_unlucky {{ 1% yes; * ""; }}
    server {{
        listen {host}:{port};
        listen {host}:{tls_port} ssl;
        ssl_certificate {folder}/certificate.pem;
        ssl_certificate_key {folder}/key.pem;
        root {root};
        {locations}
    }}
}}
"""

# The files again: under /slow/ after 20 ms, and under /spiky/ after 500 ms one time in a hundred.
DELAYS = """
location ~ ^/slow(/.*)$ { set $file $1; echo_sleep 0.02; echo_exec $file; }
location ~ ^/stalled(/.*)$ { set $file $1; echo_sleep 0.5; echo_exec $file; }
location /spiky/ {
    if ($is_unlucky) { rewrite ^/spiky(/.*)$ /stalled$1 last; }
    rewrite ^/spiky(/.*)$ $1 break;
}
"""


class Nginx(Server):
    """Serves the files under `root`. `folder` is for its own, among them its certificate."""

    def __init__(
        self,
        root: Path,
        folder: Path,
        locations: str = "",
        delays: bool = False,
        certified_for: str = HOST,
    ) -> None:
        program = find_program("nginx", "nginx-light")
        if delays and not ECHO_MODULE.exists():
            raise NotInstalledError("it needs libnginx-mod-http-echo")
        port, tls_port = free_ports(2)
        self.tls_url = f"https://{HOST}:{tls_port}"
        self.certificate = make_certificate(folder, certified_for)
        config = CONFIG.format(
            modules=f"load_module {ECHO_MODULE};" if delays else "",
            folder=folder,
            host=HOST,
            port=port,
            tls_port=tls_port,
            root=root,
            locations=locations + (DELAYS if delays else ""),
        )
        (folder / "nginx.conf").write_text(config)
        super().__init__([program, "-p", str(folder), "-c", "nginx.conf"], folder, port)


def make_certificate(folder: Path, address: str) -> Path:
    """For one IP address, and signed by itself."""
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2"
    subject = f"-subj /CN=tests -addext subjectAltName=IP:{address}"
    arguments = f"{request} {subject} -keyout key.pem -out certificate.pem".split()
    folder.mkdir(parents=True, exist_ok=True)
    command = [find_program("openssl", "openssl"), *arguments]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    return folder / "certificate.pem"
