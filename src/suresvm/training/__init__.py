"""All machines of a code, trained together, with their held-out margins."""
