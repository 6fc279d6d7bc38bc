"""Files: data in, and models in and out."""
