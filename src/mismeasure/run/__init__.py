"""Running chains on the compiled engine."""
