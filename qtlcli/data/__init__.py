"""The records that pass between the layers."""
