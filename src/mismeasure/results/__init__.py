"""What users do with the draws."""
