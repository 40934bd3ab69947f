"""Footage and servers that tests share."""
