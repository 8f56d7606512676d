"""What the user asks for: the model, with no data in it."""
