"""Recipe for the transcription network and the NMF templates."""
