"""A trained model: its network, card, domain and file. Nothing here needs torch."""
