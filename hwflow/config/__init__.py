"""The config file: its tables, reading it, and describing its keys."""
