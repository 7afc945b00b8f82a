"""Search, behind the gate."""


class Searcher:
    pass
