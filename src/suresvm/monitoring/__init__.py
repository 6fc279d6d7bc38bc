"""A model in service: spot checks, what their labels show, and updates."""
