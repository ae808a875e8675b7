"""Where other people's environments come in, and are made to keep Gymnasium's conventions."""
