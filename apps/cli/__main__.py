"""``python -m sspx.apps.cli``, for an environment whose scripts are not on the path."""

from sspx.apps.cli import main

if __name__ == "__main__":
    main()
