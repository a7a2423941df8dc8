"""The page of ``sspx view``. It is one self-contained document, whether it is served or saved."""
