"""`python -m asrcore`."""

from asrcore.cli import main

if __name__ == "__main__":
    main()
