"""The command line. Each command is a module with `main(arguments, settings) -> int`, imported only when used."""
