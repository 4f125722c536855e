"""SeaweedFS, as an S3 server that checks signatures."""

import json
import urllib.parse
import urllib.request
from pathlib import Path

from servers.process import HOST, Server, find_program, free_ports

KEY_ID = "AKIDFORTESTS"
SECRET_KEY = "a/made+up/secret"
PUBLIC_BUCKET = "public"

IDENTITIES = [
    {
        "name": "reader",
        "credentials": [{"accessKey": KEY_ID, "secretKey": SECRET_KEY}],
        "actions": ["Read", "List"],
    },
    {"name": "anonymous", "actions": [f"Read:{PUBLIC_BUCKET}", f"List:{PUBLIC_BUCKET}"]},
]


class Seaweed(Server):
    def __init__(self, folder: Path) -> None:
        parts = ("s3", "filer", "master", "volume")
        names = [f"{part}.port{kind}" for part in parts for kind in ("", ".grpc")]
        ports = dict(zip(names, free_ports(len(names)), strict=True))
        (folder / "s3.json").write_text(json.dumps({"identities": IDENTITIES}))
        flags = {
            **ports,
            "dir": folder,
            "ip": HOST,
            "ip.bind": HOST,
            "master.telemetry": "false",
            "master.raftHashicorp": "true",
            "master.electionTimeout": "1s",
            "master.volumeSizeLimitMB": 64,
            "volume.max": 64,
            "filer": "true",
            "filer.saveToFilerLimit": 1 << 20,  # Making volumes for a bucket can take 20 s.
            "filer.localSocket": "filer.sock",
            "s3": "true",
            "s3.config": "s3.json",
            "s3.ip.bind": HOST,
            "s3.localSocket": "s3.sock",
            "s3.port.iceberg": 0,
        }
        command = [find_program("weed", "SeaweedFS"), "server"]
        command += [f"-{name}={value}" for name, value in flags.items()]
        super().__init__(command, folder, ports["s3.port"])
        self._buckets = f"http://{HOST}:{ports['filer.port']}/buckets/"
        self._opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def start(self) -> None:
        super().start()
        self.wait_until(lambda: self.put("warm-up/object", bytes(4096)))

    def put(self, path: str, content: bytes) -> None:
        """Stores BUCKET/KEY through the filer, which asks for no signature."""
        url = self._buckets + urllib.parse.quote(path)
        headers = {"Content-Type": "application/octet-stream"}
        self._opener.open(
            urllib.request.Request(url, content, headers, method="PUT"), None, 60
        ).close()
