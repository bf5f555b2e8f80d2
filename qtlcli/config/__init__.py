"""YAML and flags to frozen, validated settings."""

from qtlcli.config.load import load_settings
from qtlcli.config.schema import Settings

__all__ = ["Settings", "load_settings"]
