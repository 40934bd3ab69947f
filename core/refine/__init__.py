"""The slow second look at a recorded clip. The live process never imports this package."""
