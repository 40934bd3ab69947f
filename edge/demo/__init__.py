"""The built-in demonstration: a drawn scene and a broker of its own."""
