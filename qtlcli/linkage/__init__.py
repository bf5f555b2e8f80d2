"""Multipoint sib-pair linkage: markers, sharing by descent, and Haseman-Elston regression."""
