"""What the Python tests share: running the built program and reading its files."""
