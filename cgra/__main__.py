"""The `cgra` process, which is also `python -m cgra`. Most runs are short, so start-up counts."""

import gc

from cgra.own_process import configure_process


def main() -> None:
    configure_process()
    from cgra.cli.main import main as run_command

    try:
        run_command()
    finally:
        # Spares the exit a last search through all that was imported.
        gc.freeze()


if __name__ == "__main__":
    main()
