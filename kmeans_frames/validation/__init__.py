"""pandera schemas, and the messages made from their failures."""
