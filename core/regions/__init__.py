"""From changed pixels to whole, measured blobs."""
