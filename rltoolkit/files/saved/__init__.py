"""The `.rlt` format: its schema, its migrations, and the pickles in it."""
