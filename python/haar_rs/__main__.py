"""`python -m haar_rs`, which is the `haar-rs` command."""

from .cli import main

if __name__ == "__main__":
    raise SystemExit(main())
