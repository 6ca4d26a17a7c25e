"""What the verbs return: tables, notes, plots and the report."""
