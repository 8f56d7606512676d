"""How well a fit predicts its responses from its readings, and fits side by side."""
