"""From tracks to events."""
