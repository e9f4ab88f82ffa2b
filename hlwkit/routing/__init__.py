"""Routing messages over contacts, event by event."""
