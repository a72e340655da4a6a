"""The parts of ci/record.py. docs/contributing/recording.md describes what they write."""
