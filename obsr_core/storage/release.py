"""The version. It is not asked of pip, since a checkout runs without being installed."""

VERSION = "0.1.0"
