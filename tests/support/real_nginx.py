"""A real nginx on loopback, with TLS from a private CA, in front of a bank and a model."""

import os
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import trustme

from tests.support.real_hindsight import free_port, running

CONFIG = """
daemon off;
master_process off;
# Ignored unless it is root, and then its default group may not exist.
user root;
pid nginx.pid;
error_log stderr;
events {{}}
http {{
  access_log off;
  client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .;
  uwsgi_temp_path .; scgi_temp_path .;
  limit_req_zone $server_port zone=model:1m rate=30r/m;
  server {{ listen 127.0.0.1:{health_port}; return 200; }}
  server {{
    listen 127.0.0.1:{port} ssl;
    ssl_certificate server.pem;
    ssl_certificate_key server.pem;
    # The usual way, in which nginx decodes the path and merges its slashes.
    location /hs/ {{ proxy_pass {hindsight}/; }}
    # The way that docs/hindsight.md gives.
    location /raw/ {{
      if ($request_uri ~ ^/raw(?<path>/.*)) {{}}
      proxy_pass {hindsight}$path;
    }}
    location /model/ {{
      limit_req zone=model;
      limit_req_status 429;
      add_header Retry-After 2 always;
      proxy_pass {model}/;
    }}
  }}
}}
"""


@dataclass
class RealNginx:
    url: str
    authority: Path


@contextmanager
def real_nginx(folder, hindsight_url, model_url):
    """The model is admitted one call every two seconds."""
    folder.mkdir()
    authority, port, health_port = trustme.CA(), free_port(), free_port()
    authority.cert_pem.write_to_path(folder / "ca.pem")
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(
        folder / "server.pem"
    )
    places = {
        "port": port,
        "health_port": health_port,
        "hindsight": hindsight_url,
        "model": model_url,
    }
    (folder / "nginx.conf").write_text(CONFIG.format(**places))
    command = ["nginx", "-p", folder, "-c", folder / "nginx.conf", "-e", "stderr"]
    env = {"PATH": f"{os.environ['PATH']}:/usr/sbin"}
    with running(command, f"http://127.0.0.1:{health_port}", env, folder / "nginx.log"):
        yield RealNginx(f"https://127.0.0.1:{port}", folder / "ca.pem")
