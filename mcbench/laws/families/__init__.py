"""One module for each family of distributions."""
