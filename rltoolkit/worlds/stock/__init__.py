"""Facts about Gymnasium's own environments. Each file is imported only once that family of them has been."""
