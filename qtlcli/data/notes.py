"""How the inputs were understood. `check` prints these notes, and the report lists them."""

import logging

NOTES = logging.getLogger("qtlcli.inputs")
