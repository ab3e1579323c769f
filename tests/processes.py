import socket
import sys
import time

OBSR = (sys.executable, "-c", "from obsr_core.cli import main; main()")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def eventually(condition):
    """Wait for something that is bound to happen. The limit only keeps a broken test from hanging."""
    for _ in range(6000):
        if found := condition():
            return found
        time.sleep(0.02)
    raise AssertionError("It never happened.")
