"""The HTTP server of `suresvm serve`."""
