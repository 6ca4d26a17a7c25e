"""What clusters are like, how good they are, and how many there should be."""
