"""Who wrote it: features of notes, and the ensemble that reads them."""
