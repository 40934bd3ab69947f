"""Everything that touches the world: cameras, disks, brokers, browsers and the command line."""
