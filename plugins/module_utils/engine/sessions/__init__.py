"""pi's sessions: the format of a transcript, and the catalogue of all of them."""
