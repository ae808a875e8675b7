"""Any continuous world in the viewer: its picture, and beside that one of several pages of charts."""
