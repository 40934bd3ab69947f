"""Recordings: the packet ring, MP4 and JPEG writing, and retention."""
