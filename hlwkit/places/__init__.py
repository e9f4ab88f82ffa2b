"""Stays, places and nested containers from GPS traces, and generators of such traces."""
