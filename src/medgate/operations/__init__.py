"""Keeping a site running: backups, moves, retention and health."""
