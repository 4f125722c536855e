"""`feedline doctor` on remote data."""

import json

from feedline._cli import main
from remote_support import SECRET, either_kind, loopback_only, site, with_password


@either_kind
def test_it_reads_from_the_server_each_time_and_shows_no_secret(site, kind, tmp_path, capsys):
    url, page = with_password(site.put_either(kind)[1]), tmp_path / "page.html"
    site.proxy.latency = 0.01
    flags = ["--json", "--seconds=0.1", "--batch-size=4", "--device=cpu", "--report"]
    assert main(["doctor", url, *flags, str(page)]) == 0
    printed = capsys.readouterr().out
    storage = json.loads(printed)["findings"]["storage"]
    assert storage["is_remote"]
    assert min(storage["latencies_ms"]) >= 10
    assert SECRET not in printed + page.read_text()
