"""`python -m crosscurve`."""

from crosscurve.cli import main

if __name__ == "__main__":
    main()
