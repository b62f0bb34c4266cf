"""Bringing a host into the state that the inventory describes."""
