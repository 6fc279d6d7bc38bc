"""`AutoSVC`'s ensemble: its members, their selection and their weights."""
