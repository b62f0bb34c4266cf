"""Unfinished code: describing a checkout, carrying its work, and bringing that to another one."""
