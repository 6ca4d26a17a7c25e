"""The three kinds of `lloyd.Rows`: one block, blocks on threads, or a stream."""
