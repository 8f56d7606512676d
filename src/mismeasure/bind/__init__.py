"""A model meets a table: validated numbers in the user's units."""
