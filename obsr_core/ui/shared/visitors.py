"""Who is at the other end: the workspace's owner, or a visitor."""

import ipaddress
import os
from urllib.parse import urlsplit

import streamlit as st

_FORWARDING_HEADERS = ("forwarded", "via", "x-forwarded-", "x-real-ip")


def is_owner() -> bool:
    """Return whether this request may name the server's paths, and delete or replace things.

    That takes a server that listens on loopback alone, and a request that no proxy passed on.
    """
    if not _is_loopback(st.get_option("server.address")):
        return False
    return os.environ.get("OBSR_TRUST_PROXY") == "1" or not _is_forwarded()


def _is_forwarded() -> bool:
    headers = st.context.headers
    if any(name.lower().startswith(_FORWARDING_HEADERS) for name in headers):
        return True
    # Some proxies add no header, and rewrite Host. The browser's Origin still names the address that it opened.
    addresses = [headers.get("origin", "//localhost"), "//" + headers.get("host", "localhost")]
    try:
        return not all(_is_loopback(urlsplit(address).hostname) for address in addresses)
    except ValueError:
        return True


def _is_loopback(host: str | None) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return False
