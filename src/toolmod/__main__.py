"""`python -m toolmod`."""

from toolmod.cli import main

main()
