"""The command that opens the dashboard."""

import os
import socket
import subprocess
import sys
from typing import Annotated

import typer

from obsr_core.cli.options import option
from obsr_core.errors import ObsrError

app = typer.Typer()


@app.command("app")
def serve(
    host: Annotated[
        str, option("The address to listen on. Beyond localhost, visitors cannot name paths or delete.", "H")
    ] = "127.0.0.1",
    port: Annotated[int | None, option("Default: the first free one from 8501.", "N")] = None,
    browser: Annotated[bool, option("Open a browser. Default: on a desktop.")] = True,
) -> None:
    """Open the dashboard."""
    from obsr_core.storage import limits, workspace

    try:
        socket.create_server((host, port or 0), family=socket.AF_INET6 if ":" in host else socket.AF_INET).close()
    except (OSError, OverflowError) as error:
        raise ObsrError(
            f"Cannot listen on {host}, port {port or 8501} ({error}). Choose another --host or --port."
        ) from error
    desktop = sys.platform != "linux" or bool(os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY"))
    settings = {"address": host, "port": port, "headless": not (browser and desktop), "maxUploadSize": limits.UPLOAD_MB}
    flags = [f"--server.{name}={value}" for name, value in settings.items() if value is not None]
    script = str(workspace.bundle() / "app.py")
    command = [sys.executable, "-P", "-m", "obsr_core.ui.server", "run", script, *flags]
    if sys.platform == "win32":
        # There, execv splits a path at its spaces, and returns to the prompt while the server runs.
        raise typer.Exit(subprocess.call(command))
    os.execv(sys.executable, command)
