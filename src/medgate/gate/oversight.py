"""What a privacy officer may look at."""


class Oversight:
    pass
