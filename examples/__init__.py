"""Programs that use suresvm. Run one with `python -m examples.NAME`."""
