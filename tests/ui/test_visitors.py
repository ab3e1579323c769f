from types import SimpleNamespace

import pytest
import streamlit as st

from obsr_core.ui.shared.visitors import is_owner

DIRECT = {"host": "127.0.0.1:8501", "origin": "http://127.0.0.1:8501"}
FORWARDED = [
    {"X-Forwarded-For": "192.0.2.7"},
    {"Forwarded": "for=192.0.2.7"},
    {"X-Real-IP": "192.0.2.7"},
    {"Via": "1.1 Caddy"},
    {"host": "maps.example.org"},
    # All that shows of nginx with a bare proxy_pass.
    {"origin": "https://maps.example.org"},
    {"origin": "null"},
    {"host": "[::1"},
]


@pytest.fixture
def request_with(monkeypatch):
    monkeypatch.setattr(st, "get_option", lambda name: "127.0.0.1")
    return lambda headers: monkeypatch.setattr(st, "context", SimpleNamespace(headers=DIRECT | headers))


@pytest.mark.parametrize("host", ["127.0.0.1:8501", "localhost:9000", "[::1]:8501"])
def test_a_direct_request_on_loopback_is_the_owners(request_with, host):
    request_with({"host": host, "origin": f"http://{host}"})
    assert is_owner()


@pytest.mark.parametrize("headers", FORWARDED)
def test_a_forwarded_request_is_a_visitors_unless_the_proxy_is_trusted(request_with, monkeypatch, headers):
    request_with(headers)
    assert not is_owner()
    monkeypatch.setenv("OBSR_TRUST_PROXY", "1")
    assert is_owner()
