"""Builds the peers as shared libraries."""
