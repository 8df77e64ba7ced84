"""What a team asks about its memory."""
