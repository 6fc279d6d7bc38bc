"""Raw tables to numbers: column types and scalings."""
