"""The tables of passages, entities and vectors."""
