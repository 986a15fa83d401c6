"""Posting changes to tenants' own servers."""
