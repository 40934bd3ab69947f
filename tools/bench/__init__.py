"""The benchmark. Run it with tools/benchmark."""
