"""The broker: event delivery, retained state, commands and discovery."""
