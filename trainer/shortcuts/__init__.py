"""Finding the words that a classifier leans on, and training it not to."""
