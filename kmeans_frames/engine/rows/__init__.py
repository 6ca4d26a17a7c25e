"""Rows as Lloyd sees them: one block, blocks on threads, or a stream."""
