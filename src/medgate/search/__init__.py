"""Rankers, their fusion, and the entity graph of one chart."""
