"""The implementation of convert.py; start at conversion.py."""
