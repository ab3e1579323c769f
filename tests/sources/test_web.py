import base64
import gzip
import os

import pytest

from obsr_core.sources import web
from obsr_core.storage import limits
from tests.sources.mock_services import Reply

URL, BODY = "https://files.example/a.bin", b"0123456789" * 100


@pytest.fixture
def target(services, tmp_path):
    services.serve(URL, BODY)
    return tmp_path / "downloads" / "a.bin"


@pytest.mark.parametrize(
    ("failure", "wait_s"),
    [
        (Reply(status=503), 1),
        (Reply(status=429), 30),
        (Reply(status=429, headers={"Retry-After": 7}), 7),
        (Reply(status=429, headers={"Retry-After": 86_400}), 120),
        (Reply(status=429, headers={"Retry-After": "Wed, 01 May 2024 10:00:00 GMT"}), 30),
        (Reply(BODY, fault="break"), 1),
        (Reply(fault="hang up"), 1),
    ],
)
def test_a_passing_failure_is_tried_again_after_a_wait(services, waits, target, failure, wait_s):
    services.fail("a.bin", failure)
    web.fetch(URL, target)
    assert (target.read_bytes(), waits) == (BODY, [wait_s])


@pytest.mark.parametrize("fault", ["stall", "silence"])
def test_a_stall_ends_with_a_message(services, target, fault, monkeypatch):
    monkeypatch.setattr(web, "STALL_S", 0.05)
    services.serve(URL, Reply(BODY, fault=fault))
    with pytest.raises(web.SourceError, match=r"files\.example stalled"):
        web.fetch(URL, target)
    assert not target.exists()


def test_a_body_that_always_breaks_off_leaves_no_file(services, waits, target):
    services.serve(URL, Reply(BODY, fault="break"))
    with pytest.raises(web.SourceError, match="broke off"):
        web.fetch(URL, target)
    assert (list(target.parent.iterdir()), waits) == ([], [1, 2, 4])


def test_a_missing_file_is_not_asked_for_twice(services, waits, target):
    with pytest.raises(web.SourceError, match="status 404"):
        web.fetch(URL + ".gone", target)
    assert waits == []


def test_offline_is_said_without_waiting(offline, waits, tmp_path):
    with pytest.raises(web.SourceError, match=r"files\.example could not be reached"):
        web.fetch(URL, tmp_path / "a.bin")
    assert waits == []


@pytest.mark.parametrize("reply", [Reply(BODY), Reply(gzip.compress(BODY), headers={"Content-Encoding": "gzip"})])
def test_a_download_over_the_limit_is_refused(services, target, reply, monkeypatch):
    monkeypatch.setattr(limits, "DOWNLOAD_BYTES", 500)
    services.serve(URL, reply)
    with pytest.raises(web.SourceError, match="over the limit"):
        web.fetch(URL, target)
    assert not target.exists()


@pytest.mark.parametrize(("reply", "size"), [(BODY, 1000), (Reply(status=405), None), (Reply(status=501), None)])
def test_size_is_asked_without_the_body(services, reply, size):
    services.serve(URL, reply)
    assert (web.size_of(URL), services.requests) == (size, [])


def test_a_redirect_in_a_circle_ends_with_a_message(services, waits, target):
    services.serve(URL, Reply(status=302, headers={"Location": web.address(URL)}))
    with pytest.raises(web.SourceError, match="could not be reached"):
        web.fetch(URL, target)
    assert (target.exists(), waits) == (False, [])


def test_a_proxy_that_cannot_be_used_is_named_without_its_password(services, target, monkeypatch):
    monkeypatch.setenv("all_proxy", web.address(URL).replace("http://", "gopher://me:secret@"))
    monkeypatch.setenv("no_proxy", "")
    with pytest.raises(web.SourceError, match="Check HTTPS_PROXY") as failure:
        web.fetch(URL, target)
    assert "secret" not in str(failure.value)


def test_a_mirror_gets_the_name_and_password_in_its_address(services, target, monkeypatch):
    monkeypatch.setenv("OBSR_MIRROR", os.environ["OBSR_MIRROR"].replace("://", "://me:secret@"))
    web.fetch(URL, target)
    assert services.sent("Authorization") == {"Basic " + base64.b64encode(b"me:secret").decode()}
