"""Where frames come from: cameras, streams and files."""
