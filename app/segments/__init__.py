"""Where a recording has music, applause, speech and silence."""
