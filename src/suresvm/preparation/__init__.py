"""Raw tables and images to numbers."""
