"""What the commands share: sessions, planning, classifying in batches, and writing."""
