"""What reads and writes share."""
