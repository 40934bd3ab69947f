"""The web page: live picture, zones, events and health."""
