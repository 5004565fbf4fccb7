"""What the card says of a finished network."""
