"""Runs one fleet of scripted agents on kslate and its peers; see docs/reference/compare.md."""
