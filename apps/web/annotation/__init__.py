"""The server of ``sspx annotate``. The page that it serves is in ``page/``."""
